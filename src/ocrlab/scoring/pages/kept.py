"""Results kept between runs, so that only changed pages are scored again."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from ocrlab.errors import UserError
from ocrlab.hashing import hash_json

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
