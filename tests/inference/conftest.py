import pytest

from ocrlab.inference.store import open_store


@pytest.fixture
def store():
    with open_store() as opened:
        yield opened


@pytest.fixture(autouse=True)
def never_sleeps(waits):
    pass
