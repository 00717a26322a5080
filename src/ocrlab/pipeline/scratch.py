"""A scratch clone of the workspace, in which DVC runs the variants.

`dvc exp run --temp` stashes and resets the user's own files for every experiment, and its `-S` can't carry
every prompt. The clone shares the workspace's DVC cache and answer store, and only hands back experiments.
"""

import logging
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

from dvc.exceptions import CheckoutError, DvcException, ReproductionError
from dvc.repo import Repo
from filelock import FileLock, Timeout

from ocrlab import workspace
from ocrlab.errors import UserError
from ocrlab.pipeline.dvc_repo import experiment_ref
from ocrlab.pipeline.git import commit_of, git

_FOLDER = Path(".dvc/tmp/ablate")
_COPIED_EVEN_IF_UNTRACKED = ("dvc.yaml", "dvc.lock", "probe.lock", ".dvc/config.local")


@dataclass(frozen=True)
class Scratch:
    """Its methods expect the current folder to be the clone."""

    home: Path
    head: str

    def write_params(self, text: str) -> None:
        workspace.PARAMS.write_bytes(text.encode())

    def check_out(self) -> None:
        """Restore what the workspace's last run left in the cache, so that it is not made again."""
        with _dvc() as repo, suppress(CheckoutError):
            repo.checkout(force=True, allow_missing=True)

    def reproduce(self, *stages: str) -> None:
        with _dvc() as repo:
            try:
                repo.reproduce(list(stages))
            except ReproductionError as error:
                raise error.__cause__ or error from None

    def save(self, name: str, message: str) -> None:
        """Record the clone's state as an experiment of the user's repository."""
        git("add", "--all")
        with _dvc() as repo:
            repo.experiments.save(name=name, message=message)
        ref = experiment_ref(self.head, name)
        git(
            "fetch",
            "--no-write-fetch-head",
            "--no-tags",
            git("rev-parse", "--show-toplevel"),
            f"+{ref}:{ref}",
            cwd=self.home,
        )

    def saved_message(self, name: str) -> str | None:
        commit = commit_of(experiment_ref(self.head, name), self.home)
        return git("log", "-1", "--format=%B", commit, cwd=self.home) if commit else None


@contextmanager
def open_scratch() -> Iterator[Scratch]:
    """Makes the clone, with the workspace's uncommitted edits, and works in it."""
    home = Path.cwd()
    if not (head := commit_of("HEAD")) or not Path(".dvc").is_dir():
        raise UserError(
            "experiments need DVC and a git commit here. `ocrlab init DIR` makes such a workspace."
        )
    (folder := home / _FOLDER).parent.mkdir(exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder.with_suffix(".lock"), timeout=0))
        except Timeout as error:
            raise UserError("another `ocrlab ablate` is running in this workspace.") from error
        shutil.rmtree(folder, ignore_errors=True)  # what a killed run left
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        with _dvc() as repo:
            cache = repo.cache.local_cache_dir
        stack.enter_context(chdir(_clone(home, head, folder)))
        with _dvc() as repo, repo.config.edit("local") as config:
            config["cache"]["dir"] = cache
        stack.enter_context(patch.dict(os.environ, _environment(home)))
        yield Scratch(home, head)


def _clone(home: Path, head: str, folder: Path) -> Path:
    git("clone", "--shared", "--no-checkout", git("rev-parse", "--show-toplevel"), folder)
    for key in ("user.name", "user.email"):
        if value := git("config", key, may_fail=True):
            git("config", key, value, cwd=folder)
    git("checkout", "--detach", head, cwd=folder)
    edits = folder / ".git" / "edits.patch"
    git("diff-index", "--binary", f"--output={edits}", head)
    if edits.stat().st_size:
        git("apply", "--index", edits, cwd=folder)  # so that a file added with `git add -f` stays tracked
    copy = folder / git("rev-parse", "--show-prefix")
    for name in _COPIED_EVEN_IF_UNTRACKED:
        if (home / name).exists():
            shutil.copyfile(home / name, copy / name)
    return copy


@contextmanager
def _dvc() -> Iterator[Any]:
    for library in ("dvc", "dvc_data"):  # their warnings would be about the clone
        logging.getLogger(library).setLevel(logging.ERROR)
    try:
        with Repo() as repo:
            yield repo
    except DvcException as error:
        raise UserError(f"DVC failed: {error}") from error


def _environment(home: Path) -> dict[str, str]:
    return {
        # As in DVC's own temporary copies, this leads the stages to the store and to data that git ignores.
        "DVC_ROOT": os.environ.get("DVC_ROOT") or str(home),
        # For `python` in a stage that the user added.
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}",
    }
