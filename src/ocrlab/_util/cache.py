"""Caches values in a folder, with a JSON file for each key, so that a stopped run can resume."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from ocrlab import workspace
from ocrlab._util.files import replacing
from ocrlab._util.hashing import hash_file, hash_json

In = TypeVar("In")
Out = TypeVar("Out")


class CacheEntry:
    """An entry is the file that holds one key's value. Keys and values are JSON, and no value is null."""

    def __init__(self, folder: Path, key: object) -> None:
        self.file = folder / hash_json(key)

    def read(self) -> Any:
        """Return the value, or None if it is missing or damaged and so must be computed again."""
        try:
            return json.loads(self.file.read_bytes())
        except (OSError, ValueError):
            return None

    def write(self, value: object) -> Any:
        """Store the value, and return it as a later `read` would, with lists in place of tuples."""
        text = json.dumps(value)
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.file) as partial:
            partial.write_text(text, encoding="ascii")
        return json.loads(text)

    def try_to_write(self, value: object) -> None:
        """Store a value that is quick to compute again, unless the workspace is read-only."""
        with suppress(OSError):
            self.write(value)


def cached(folder: Path, key: object, compute: Callable[[], Out]) -> Out:
    """Return the value that the folder holds for the key, and compute and store it if there is none."""
    entry = CacheEntry(folder, key)
    if (value := entry.read()) is None:
        entry.try_to_write(value := json.loads(json.dumps(compute())))
    return cast("Out", value)


def cached_map(
    folder: Path | None,
    inputs: Sequence[In],
    compute: Callable[[Sequence[In]], Iterable[Any]],
    key: Callable[[In], object],
) -> list[Any]:
    """Return a value for each input, and call `compute` once, with the inputs that the folder lacks.

    Each value is stored as it arrives. With no folder, all are computed and nothing is stored.
    """
    if folder is None:
        return list(compute(inputs))
    entries = [CacheEntry(folder, key(item)) for item in inputs]
    values = {entry.file: entry.read() for entry in entries}
    missing = {
        it.file: (it, item) for it, item in zip(entries, inputs, strict=True) if values[it.file] is None
    }
    computed = compute([item for _, item in missing.values()])
    for (entry, _), value in zip(missing.values(), computed, strict=True):
        values[entry.file] = entry.write(value)
    return [values[entry.file] for entry in entries]


def stamp_files(files: Sequence[Path | str]) -> str:
    """Hash the files' contents. They are read again only if a size, a time or an inode has changed."""
    states = [_file_state(file) for file in files]

    def hash_contents() -> str:
        return hash_json([state and hash_file(file) for file, state in zip(files, states, strict=True)])

    return cached(_stamps_folder(), states, hash_contents)


def digest_of(file: Path, algorithm: str) -> str:
    """Return a file's hash. It is read again only if its size, a time or its inode has changed."""
    entry, state = CacheEntry(_stamps_folder(), [algorithm, str(file)]), hash_json(_file_state(file))
    if (known := entry.read()) and known[0] == state:
        return str(known[1])
    digest = hash_file(file, algorithm)
    entry.try_to_write([state, digest])
    return digest


def _stamps_folder() -> Path:
    return workspace.root() / workspace.CACHE / "stamps"


def _file_state(file: Path | str) -> tuple[str, int, int, int, int] | None:
    try:
        stat = os.stat(file)  # noqa: PTH116
    except OSError:  # `fetch` reports the missing files.
        return None
    return str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino
