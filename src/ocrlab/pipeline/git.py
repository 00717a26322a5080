"""The few git calls that workspaces, revisions and experiments need."""

import subprocess
from pathlib import Path

from ocrlab.errors import UserError


def git(*arguments: str | Path, cwd: Path | None = None, may_fail: bool = False) -> str:
    """Its output; empty if it may fail and did."""
    done = subprocess.run(
        ["git", *arguments], cwd=cwd, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode and not may_fail:
        raise UserError(f"git {arguments[0]} failed: {' '.join(done.stderr.split())}")
    return "" if done.returncode else done.stdout.strip()


def commit_of(name: str, cwd: Path | None = None) -> str:
    """Empty if there is no such revision."""
    return git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}", cwd=cwd, may_fail=True)


def experiment_ref(baseline: str, name: str) -> str:
    return f"refs/exps/{baseline[:2]}/{baseline[2:]}/{name}"


def experiments() -> dict[str, list[str]]:
    """The refs of DVC's experiments by name, newest first."""
    found: dict[str, list[str]] = {}
    listing = "for-each-ref", "--sort=-committerdate", "--format=%(refname)", "refs/exps/??/*/*"
    for ref in git(*listing, may_fail=True).splitlines():
        found.setdefault(ref.rpartition("/")[2], []).append(ref)
    return found
