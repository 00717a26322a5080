"""Results kept between runs, so that only changed pages are scored again."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from ocrlab import workspace
from ocrlab._util.hashing import hash_file, hash_json
from ocrlab.errors import UserError

Job = TypeVar("Job")


def keeping(
    file: Path | None,
    jobs: Sequence[Job],
    work: Callable[[Sequence[Job]], Iterable[Any]],
    key: Callable[[Job], object],
) -> list[Any]:
    """`work(jobs)`, done only for the jobs whose key `file` does not hold. With no file, nothing is kept.

    Keys and results are JSON values. Each result is kept as it arrives, so a stopped run can go on.
    """
    if file is None:
        return list(work(jobs))
    keys = [hash_json(key(job)) for job in jobs]
    try:
        with closing(_connect(file)) as database:
            results = dict(_read(database, keys))
            missing = {name: job for name, job in zip(keys, jobs, strict=True) if name not in results}
            for name, result in zip(missing, work(list(missing.values())), strict=True):
                results[name] = json.dumps(result)
                database.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", (name, results[name]))
    except sqlite3.DatabaseError as error:
        raise UserError(
            f"{file}: {error}. It holds only scores that can be made again: delete it."
        ) from error
    return [json.loads(results[name]) for name in keys]


def _connect(file: Path) -> sqlite3.Connection:
    file.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(file, timeout=60, isolation_level=None)
    database.execute("PRAGMA synchronous = OFF")
    database.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, result TEXT NOT NULL)")
    return database


def _read(database: sqlite3.Connection, keys: list[str]) -> Iterator[tuple[str, str]]:
    for key in keys:
        yield from database.execute("SELECT key, result FROM results WHERE key = ?", (key,)).fetchall()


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
