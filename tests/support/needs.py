"""Marks for tests that need something a fresh machine lacks."""

import shutil
import subprocess
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[2]
SHARED = REPO.parent / "shared"


def needs(present, what):
    return pytest.mark.skipif(not present, reason=f"needs {what}")


def needs_program(name):
    return needs(shutil.which(name), f"{name} on PATH")


def _has_cjk_font():
    command = ["fc-list", "Noto Sans CJK TC"]
    return shutil.which("fc-list") and subprocess.run(command, capture_output=True).stdout


needs_shared = needs(SHARED.is_dir(), "the reference data in ../shared")
needs_font = needs(_has_cjk_font(), "the Noto CJK fonts")
