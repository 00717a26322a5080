"""Lets DVC run ocrlab's stages in this process: starting one for each took most of an ablation's time.

DVC still decides what runs, and records it.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from typing import Any
from unittest.mock import patch

from dvc.stage import run as dvc_run

from ocrlab import stages

_OUR_STAGE = re.compile(r"python -m ocrlab stage (\w+)([\w .-]*)")


@contextmanager
def stages_in_process() -> Iterator[None]:
    in_shell = dvc_run._run  # DVC has no public hook for running a command

    def run(executable: str | None, command: str, /, **options: Any) -> None:
        if not (ours := _OUR_STAGE.fullmatch(command)):
            in_shell(executable, command, **options, stdout=subprocess.DEVNULL)
            return
        # Standard output is for the ablation's result, which also replaces each variant's leaderboard.
        with redirect_stdout(None if ours[1] == "report" else sys.stderr):
            import_module(f"{stages.__name__}.{ours[1]}").run(*ours[2].split())

    with patch.object(dvc_run, "_run", run):
        yield
