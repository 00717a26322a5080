"""A hash of many files' content that is quick to ask for again."""

import os
from collections.abc import Sequence
from pathlib import Path

from ocrlab import workspace
from ocrlab.hashing import hash_file, hash_json


def stamp_files(files: Sequence[Path | str]) -> str:
    """The files are read only if one's size, times or inode differ from an earlier call's."""
    states = [_state(file) for file in files]
    remembered = workspace.cache_dir("stamps") / hash_json(states)
    if remembered.exists() and (known := remembered.read_text()):
        return known
    stamp = hash_json([state and hash_file(Path(file)) for file, state in zip(files, states, strict=True)])
    remembered.write_text(stamp)
    return stamp


def _state(file: Path | str) -> tuple[str, int, int, int, int] | None:
    try:
        stat = os.stat(file)  # noqa: PTH116
    except OSError:  # `fetch` lists the missing files
        return None
    return str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino
