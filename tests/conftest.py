import os
import sys
from pathlib import Path

import pytest
from support.server import ScriptedServer
from support.workspace import Workspace

from ocrlab.inference.worker import Worker


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the developer's store, git settings or hub time-outs, or reaches a default address."""
    for name in list(os.environ):
        if name.startswith(("OCRLAB_", "DVC_", "GIT_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("OLLAMA_HOST", "no server was started for this test")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("DVC_NO_ANALYTICS", "1")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / ".dvc-site"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")


@pytest.fixture
def server(monkeypatch):
    with ScriptedServer() as scripted:
        monkeypatch.setenv("OLLAMA_HOST", scripted.url)
        yield scripted


@pytest.fixture
def workspace(tmp_path, monkeypatch, server):
    """The current folder: benchmark `words` (6 crops) and Ollama model `vlm`, which reads them all right."""
    made = Workspace(tmp_path / "workspace", server)
    monkeypatch.chdir(made.root)
    return made


@pytest.fixture
def waits(monkeypatch):
    """The seconds that back-off would have slept."""
    slept = []

    def sleep(worker, seconds):
        slept.append(seconds)
        worker._quiet_until = 0

    monkeypatch.setattr(Worker, "_sleep", sleep)
    return slept


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI a skip is a failure: {report.longrepr}"
    return report
