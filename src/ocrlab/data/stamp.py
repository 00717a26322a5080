"""A hash of many files' content that is quick to ask for again."""

from pathlib import Path

from ocrlab import workspace
from ocrlab.hashing import hash_file, hash_json


def stamp_files(files: list[Path]) -> str:
    """The files are read only if one's size, times or inode differ from an earlier call's."""
    states = [_state(file) for file in files]
    remembered = workspace.cache_dir("stamps") / hash_json(states)
    if remembered.exists() and (known := remembered.read_text()):
        return known
    stamp = hash_json([state and hash_file(file) for file, state in zip(files, states, strict=True)])
    remembered.write_text(stamp)
    return stamp


def _state(file: Path) -> tuple[str, int, int, int, int] | None:
    try:
        stat = file.stat()
    except OSError:  # `fetch` lists the missing files
        return None
    return str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino
