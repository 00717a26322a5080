"""Finds TeX and runs it, confined to one folder. This is the only program that scoring starts."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ocrlab.errors import UserError

# The limit is on CPU time, so that a busy machine gives the same scores.
CPU_SECONDS = 10
# TeX quits at a line of 200,000 bytes, in the official evaluator too, and its other pages are lost.
LONGEST_LINE = 199_000

_NEEDED = (
    *("article.cls", "amsmath.sty", "amssymb.sty", "booktabs.sty", "upgreek.sty", "mathcolor.ltx"),
    *("CJK.sty", "c70gkai.fd", "cmr12.afm", "eurm10.afm", "gkaiu4e.afm", "gkaiu4e.tfm"),
)
_CONFINED = {
    "openin_any": "p",
    "openout_any": "p",
    "shell_escape": "f",
    "buf_size": "200000",
    "max_print_line": "1000",
    **dict.fromkeys(("MKTEXTFM", "MKTEXTEX", "MKTEXPK", "MKTEXMF", "MKTEXFMT"), "0"),
}


class LatexRun(NamedTuple):
    transcript: str
    dvi: bytes
    timed_out: bool


class BrokenTexError(UserError):
    def __init__(self, symptom: str) -> None:
        super().__init__(
            f"TeX cannot typeset formulas for CDM: {symptom}\n"
            "Install the packages in docs/omnidocbench.md, or switch CDM off (--no-cdm, or `cdm: false`)."
        )


def tex_version() -> str | None:
    """Return TeX's version line, or None if TeX or a file that CDM needs is missing."""
    if not all(map(shutil.which, ("latex", "kpsewhich", "sh"))) or len(find(_NEEDED)) < len(_NEEDED):
        return None
    return _output("latex", "--version").partition("\n")[0] or None


def find(names: Iterable[str]) -> dict[str, Path]:
    """Return the paths of those files that TeX's installation has."""
    return {path.name: path for path in map(Path, _output("kpsewhich", *names).splitlines())}


def run_latex(folder: Path, job: str) -> LatexRun:
    limited = f'ulimit -c 0; ulimit -S -t {CPU_SECONDS}; exec "$@"'
    latex = ["latex", "-no-shell-escape", "-no-parse-first-line", "-interaction=nonstopmode", f"{job}.tex"]
    done = _call(["sh", "-c", limited, "sh", *latex], folder)
    timed_out = hasattr(signal, "SIGXCPU") and done.returncode == -signal.SIGXCPU
    if done.returncode not in (0, 1) and not timed_out:
        raise BrokenTexError(f"latex ended with status {done.returncode}. {done.stderr.strip()}")
    dvi = folder / f"{job}.dvi"
    return LatexRun(done.stdout, dvi.read_bytes() if dvi.exists() and not timed_out else b"", timed_out)


def _output(*command: str) -> str:
    return _call(list(command), Path(os.sep)).stdout


def _call(command: list[str], folder: Path) -> subprocess.CompletedProcess[str]:
    # A bare environment keeps the user's TEXINPUTS and ~/texmf from changing a score.
    environment = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(folder), **_CONFINED}
    return subprocess.run(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="latin-1",
    )
