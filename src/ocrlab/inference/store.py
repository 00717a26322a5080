"""The store: one SQLite file in which every answer is committed as it arrives, and kept for good."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ocrlab import workspace
from ocrlab.errors import UserError

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT_VERSION = 1
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS attempts (key TEXT NOT NULL, attempt TEXT NOT NULL, UNIQUE (key, attempt));
CREATE TABLE IF NOT EXISTS records (
    kind TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, name)
);
PRAGMA user_version = {FORMAT_VERSION};
"""
_AMONG = "key IN (SELECT value FROM json_each(?))"

# The fields of a backend's Reply, `latency` in seconds, `time` and `setup`. When read from the store, also
# `attempts`: the earlier tries, in the same form.
Answer = dict[str, Any]

Kind = Literal[
    "setup",  # by its hash: the machine and placement that answers were made with
    "review",  # by job: a smoke run, and its approval
    "streak",  # by request: failures that stopped it, and their acceptance
    "approvals",  # by job: those that came with an imported export
    "progress",  # by request: how far its latest job is
    "retries",  # by request: how often `ocrlab retry` has reopened it
    "failures",  # by job that has no export: its failed keys
    "exported",  # by catalogue entry: the identities with a finished run, the latest last
    "imported",  # by export: its answers are here
]


class Store:
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._db = connection
        self.path = path

    def missing(self, keys: Collection[str]) -> list[str]:
        query = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT key FROM answers)"
        return [key for (key,) in self._db.execute(query, [json.dumps(list(keys))])]

    def failed(self, keys: Collection[str]) -> list[str]:
        query = f"SELECT key FROM answers WHERE {_AMONG} AND json_extract(answer, '$.error') IS NOT NULL"
        return [key for (key,) in self._db.execute(query, [json.dumps(list(keys))])]

    def answers(self, keys: Collection[str]) -> Iterator[Answer]:
        attempts = self.attempts(keys)
        for key in keys:
            row = self._db.execute("SELECT answer FROM answers WHERE key = ?", [key]).fetchone()
            if row is None:
                raise UserError("`ocrlab retry` has reopened an answer of this run. Run `dvc repro` again.")
            yield json.loads(row[0]) | {"attempts": attempts.get(key, [])}

    def attempts(self, keys: Collection[str]) -> dict[str, list[Answer]]:
        found = defaultdict(list)
        query = f"SELECT key, attempt FROM attempts WHERE {_AMONG} ORDER BY rowid"
        for key, attempt in self._db.execute(query, [json.dumps(list(keys))]):
            found[key].append(json.loads(attempt))
        return dict(found)

    def add(self, answers: Iterable[tuple[str, Answer]]) -> None:
        """An answer that is there already stays."""
        self._insert("answers", answers)

    def add_attempts(self, attempts: Iterable[tuple[str, Answer]]) -> None:
        self._insert("attempts", attempts)

    def withdraw(self, keys: Collection[str], reason: str) -> None:
        """These answers become earlier attempts, so their samples are asked for again."""
        among = [json.dumps(list(keys))]
        with self.transaction():
            rows = self._db.execute(f"SELECT key, answer FROM answers WHERE {_AMONG}", among).fetchall()
            self.add_attempts((key, json.loads(answer) | {"withdrawn": reason}) for key, answer in rows)
            self._db.execute(f"DELETE FROM answers WHERE {_AMONG}", among)

    def record(self, kind: Kind, name: str) -> Any:
        row = self._db.execute(
            "SELECT value FROM records WHERE kind = ? AND name = ?", [kind, name]
        ).fetchone()
        return json.loads(row[0]) if row else None

    def records(self, kind: Kind) -> dict[str, Any]:
        """In the order of their last change."""
        rows = self._db.execute("SELECT name, value FROM records WHERE kind = ? ORDER BY rowid", [kind])
        return {name: json.loads(value) for name, value in rows}

    def set_record(self, kind: Kind, name: str, value: object) -> None:
        self._db.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", [kind, name, json.dumps(value)])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._db.in_transaction:
            yield
        else:
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                yield

    def lock(self, name: str) -> "BaseFileLock":
        """A lock between the processes that use this store. It ends with its process."""
        from filelock import FileLock

        return FileLock(self.path.with_name(f"{self.path.name}.locks") / name)

    def _insert(self, table: str, entries: Iterable[tuple[str, Answer]]) -> None:
        with self.transaction():
            rows = ((key, json.dumps(entry)) for key, entry in entries)
            self._db.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", rows)


@contextmanager
def open_store(path: Path | None = None) -> Iterator[Store]:
    path = path or workspace.store_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
            store = Store(db, path)
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise UserError(
                    f"{path} has format {version}, from a newer ocrlab. Upgrade ocrlab to open it."
                )
            if version == 0:
                with store.lock("create"):  # SQLite does not wait its turn to change the journal mode
                    db.executescript(_SCHEMA)
            db.execute("PRAGMA synchronous = NORMAL")
            yield store
    except sqlite3.Error as error:
        raise UserError(
            f"the store {path} failed: {error}. Check the disk's free space and permissions, "
            "then run again; the answers so far are kept."
        ) from error
