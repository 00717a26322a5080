"""Keeps a scratch clone of the workspace, in which DVC runs the variants.

`dvc exp run --temp` stashes and resets the user's own files for every experiment, and its `-S` can't carry
every prompt. The clone shares the workspace's DVC cache and answer store, and only hands back experiments.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ocrlab import workspace
from ocrlab.errors import UserError
from ocrlab.pipeline import dvc_repo
from ocrlab.pipeline.dvc_repo import experiment_ref
from ocrlab.pipeline.git import commit_of, git

_COPIED_EVEN_IF_UNTRACKED = ("dvc.yaml", "dvc.lock", "probe.lock", ".dvc/config.local")


@dataclass(frozen=True)
class Scratch:
    """Runs and records variants. Its methods expect the current folder to be the clone."""

    home: Path  # the user's workspace
    head: str  # its commit

    def write_params(self, text: str) -> None:
        workspace.PARAMS.write_bytes(text.encode())

    def check_out(self) -> None:
        """Restores what the workspace's last run left in the cache, so that it is not made again."""
        dvc_repo.check_out()

    def reproduce(self, *stages: str) -> None:
        """Runs these stages, or all. They print to standard error, which leaves the output to the result."""
        output = os.dup(1)
        os.dup2(2, 1)
        try:
            dvc_repo.reproduce(stages)
        finally:
            os.dup2(output, 1)
            os.close(output)

    def save(self, name: str, message: str) -> None:
        """Records the clone's state as an experiment of the user's repository."""
        git("add", "--all")
        dvc_repo.save_experiment(name, message)
        ref, clone = experiment_ref(self.head, name), git("rev-parse", "--show-toplevel")
        git("fetch", "--no-write-fetch-head", "--no-tags", clone, f"+{ref}:{ref}", cwd=self.home)

    def saved_message(self, name: str) -> str | None:
        """Returns the commit message of the experiment with this name, if there is one."""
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
    (folder := home / workspace.SCRATCH).parent.mkdir(exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder.with_suffix(".lock"), timeout=0))
        except Timeout as error:
            raise UserError("another `ocrlab ablate` is running in this workspace.") from error
        _remove(folder)  # what a killed run left
        stack.callback(_remove, folder)
        cache = dvc_repo.cache_folder()
        stack.enter_context(chdir(_clone(home, head, folder)))
        dvc_repo.use_cache_folder(cache)
        stack.enter_context(_environment(home))
        yield Scratch(home, head)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    # Windows deletes no file that is read-only, as git's objects are.
    for file in folder.rglob("*"):
        if file.is_file() and not file.is_symlink():
            file.chmod(0o600)
    shutil.rmtree(folder, ignore_errors=True)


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
def _environment(home: Path) -> Iterator[None]:
    before = dict(os.environ)
    # As in DVC's own temporary copies, this leads the stages to the store and to data that git ignores.
    os.environ["DVC_ROOT"] = before.get("DVC_ROOT") or str(home)
    # The stages' `python` must be this one, even if its environment is not activated.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{before.get('PATH', '')}"
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
