"""Keeps libraries from loading large optional ones that ocrlab has no use for."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

_LOCK = RLock()


class _Refusal:
    def __init__(self, package: str) -> None:
        self._package = package

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == self._package:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


@contextmanager
def without(package: str) -> Iterator[None]:
    """Makes a package look uninstalled within the block, unless it is loaded already."""
    refusal = _Refusal(package)
    with _LOCK:
        sys.meta_path = [refusal, *sys.meta_path]  # a new list, since another thread may be walking this one
        try:
            yield
        finally:
            sys.meta_path = [finder for finder in sys.meta_path if finder is not refusal]
