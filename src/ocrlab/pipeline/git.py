"""Makes the few git calls that workspaces, revisions and experiments need."""

import subprocess
from pathlib import Path

from ocrlab.errors import UserError


def git(*arguments: str | Path, cwd: Path | None = None, may_fail: bool = False, strip: bool = True) -> str:
    """Runs git and returns its output, which is empty if it may fail and did."""
    done = subprocess.run(
        ["git", *arguments], cwd=cwd, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode and not may_fail:
        raise UserError(f"git {arguments[0]} failed: {' '.join(done.stderr.split())}")
    if done.returncode:
        return ""
    return done.stdout.strip() if strip else done.stdout


def checked_out() -> tuple[str, bool]:
    """Returns the workspace's commit, if any, and whether it differs in more than what a run is writing."""
    status = ("--no-optional-locks", "status", "--porcelain", "--", ".", ":!dvc.lock", ":!metrics")
    commit = commit_of("HEAD")
    return commit, bool(commit and git(*status))


def commit_of(name: str, cwd: Path | None = None) -> str:
    """Returns a revision's commit, or an empty string if there is no such revision."""
    return git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}", cwd=cwd, may_fail=True)
