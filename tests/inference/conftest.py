import pytest

from ocrlab.inference.store import open_store
from ocrlab.inference.worker import Worker


@pytest.fixture
def store():
    with open_store() as opened:
        yield opened


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that back-off would have slept."""
    slept = []

    def sleep(worker, seconds):
        slept.append(seconds)
        worker._quiet_until = 0

    monkeypatch.setattr(Worker, "_sleep", sleep)
    return slept
