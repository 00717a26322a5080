"""The store: one SQLite file in which every answer is committed as it arrives, and kept for good."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ocrlab import workspace
from ocrlab.errors import UserError

FORMAT_VERSION = 1
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
"""

Answer = dict[str, Any]  # the fields of a backend's Reply, and `latency` in seconds


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def missing(self, keys: Collection[str]) -> list[str]:
        query = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT key FROM answers)"
        return [key for (key,) in self._db.execute(query, [json.dumps(list(keys))])]

    def answers(self, keys: Iterable[str]) -> Iterator[Answer]:
        for key in keys:
            yield json.loads(
                self._db.execute("SELECT answer FROM answers WHERE key = ?", [key]).fetchone()[0]
            )

    def add(self, answers: Iterable[tuple[str, Answer]]) -> None:
        """An answer that is there already stays."""
        with self._db:
            rows = ((key, json.dumps(answer)) for key, answer in answers)
            self._db.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?)", rows)


@contextmanager
def open_store(path: Path | None = None) -> Iterator[Store]:
    path = path or workspace.store_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise UserError(
                    f"{path} has format {version}, from a newer ocrlab. Upgrade ocrlab to open it."
                )
            if version == 0:
                db.executescript(_SCHEMA)
            db.execute("PRAGMA synchronous = NORMAL")
            yield Store(db)
    except sqlite3.Error as error:
        raise UserError(f"the store {path} failed: {error}") from error
