"""The store is one SQLite file in which every answer is committed as it arrives, and kept for good."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ocrlab import workspace
from ocrlab._util.hashing import hash_json
from ocrlab.errors import UserError
from ocrlab.records import Answer, Approval, Identity, Setup, from_json

if TYPE_CHECKING:
    from filelock import BaseFileLock

Record = TypeVar("Record")

FORMAT_VERSION = 1
RETRIED = "ocrlab retry"  # why an attempt was withdrawn
# Stands for all unexported jobs among the retry rounds. A stage that runs them depends on its round.
UNEXPORTED = "unexported"
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS attempts (key TEXT NOT NULL, attempt TEXT NOT NULL, UNIQUE (key, attempt));
CREATE TABLE IF NOT EXISTS records (
    kind TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, name)
);
PRAGMA user_version = {FORMAT_VERSION};
"""
# A store of format 1 may lack this table, and a reader that does not know it loses nothing of its own.
_PULLED = """
CREATE TABLE IF NOT EXISTS pulled (
    workspace TEXT NOT NULL, key TEXT NOT NULL, request TEXT NOT NULL, answer TEXT NOT NULL,
    PRIMARY KEY (workspace, key)
)
"""
_AMONG = "key IN (SELECT value FROM json_each(:keys))"
_STANDING = f"""
SELECT key, coalesce(pulled.answer, answers.answer) AS standing FROM answers
LEFT JOIN (SELECT key, answer FROM pulled WHERE workspace = :workspace) AS pulled USING (key) WHERE {_AMONG}
"""


@dataclass(frozen=True)
class Consent:
    """Records who approved a review, when and how."""

    by: str | None
    at: str
    how: str


@dataclass(frozen=True)
class Review:
    """Asks a person to approve a smoke run or a streak. It outlives a queued experiment's folder."""

    benchmark: str
    model: str
    conditions: dict[str, Any]
    workspace: str = field(default_factory=workspace.identity)
    folder: str = field(default_factory=lambda: str(Path.cwd()))  # an experiment's copy, or the workspace
    waiting: bool = True
    approval: Consent | None = None
    said: str = ""  # what a streak was; the fields below are a smoke run's
    new_requests: int = 0
    images: int = 0
    rows: list[list[str]] = field(default_factory=list)  # the label, answer and flags, as they are shown
    left: int = 0  # the full run's further requests
    seconds: float = 0  # their estimated time
    changes: list[str] = field(default_factory=list)  # lines to show
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Progress:
    """Records how far a request's latest job is, for `ocrlab status`."""

    benchmark: str
    model: str
    state: str
    done: int
    total: int
    seconds_each: float | None
    copy_of: str | None = None  # the workspace, if the job ran in an experiment's copy of it
    experiment: str | None = None


@dataclass(frozen=True)
class UnexportedRun:
    """Lists the answers of a job that has no export, so that `ocrlab retry` finds them."""

    workspace: str
    title: str  # "MODEL on BENCHMARK"
    keys: list[str]


class Records(Generic[Record]):
    """Reads and writes the records of one kind, by name."""

    def __init__(self, db: sqlite3.Connection, kind: str, shape: type[Record]) -> None:
        self._db, self._kind, self._shape = db, kind, shape

    def get(self, name: str) -> Record | None:
        query = "SELECT value FROM records WHERE kind = ? AND name = ?"
        row = self._db.execute(query, [self._kind, name]).fetchone()
        return from_json(self._shape, json.loads(row[0])) if row else None

    def all(self) -> dict[str, Record]:
        """Returns them in the order of their last change."""
        rows = self._db.execute("SELECT name, value FROM records WHERE kind = ? ORDER BY rowid", [self._kind])
        return {name: from_json(self._shape, json.loads(value)) for name, value in rows}

    def set(self, name: str, record: Record) -> None:
        value = json.dumps(record, default=asdict)
        self._db.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", [self._kind, name, value])


class Store:
    """Gives the answers that stand in this workspace: those that it pulled, else the store's own."""

    def __init__(self, db: sqlite3.Connection, path: Path) -> None:
        self._db, self.path = db, path
        self.setups = Records(db, "setup", Setup)  # by their hash
        self.smoke_runs = Records(db, "review", Review)  # by job
        self.streaks = Records(db, "streak", Review)  # by request
        self.approvals = Records(db, "approvals", list[Approval])  # by job: those of an imported export
        self.progress = Records(db, "progress", Progress)  # by request
        self.retry_rounds = Records(db, "retries", int)  # by request: how often it was reopened
        self.unchecked = Records(db, "unchecked", list[str])  # by request: the keys of a streak in doubt
        self.unexported = Records(db, "failures", UnexportedRun)  # by job
        self.finished = Records(db, "exported", list[Identity])  # by catalogue entry, the latest last
        self.imported = Records(db, "import", str)  # by an export's path: the file that was last there

    def missing(self, keys: Collection[str]) -> list[str]:
        query = "SELECT value FROM json_each(:keys) WHERE value NOT IN (SELECT key FROM answers)"
        return [key for (key,) in self._select(query, keys)]

    def failed(self, keys: Collection[str]) -> list[str]:
        query = f"SELECT key FROM ({_STANDING}) WHERE json_extract(standing, '$.error') IS NOT NULL"
        return [key for (key,) in self._select(query, keys)]

    def count(self, keys: Collection[str]) -> tuple[int, int]:
        """Counts the keys that have an answer, and those whose answer is a failure."""
        query = f"SELECT count(*), count(json_extract(standing, '$.error')) FROM ({_STANDING})"
        answered, failed = self._select(query, keys).fetchone()
        return answered, failed

    def find(self, keys: Collection[str]) -> dict[str, Answer]:
        """Returns the answers that there are for these keys, without their attempts."""
        return {key: Answer.from_json(json.loads(answer)) for key, answer in self._select(_STANDING, keys)}

    def answers(self, keys: Collection[str]) -> list[Answer]:
        """Returns an answer for each key, with its attempts."""
        found = self.find(keys)
        if len(found) < len(set(keys)):
            raise UserError("`ocrlab retry` has reopened an answer of this run. Run `dvc repro` again.")
        for key, attempts in self.attempts(keys).items():
            found[key].attempts = attempts
        return [found[key] for key in keys]

    def attempts(self, keys: Collection[str]) -> dict[str, list[Answer]]:
        found = defaultdict(list)
        query = f"SELECT key, attempt FROM attempts WHERE {_AMONG} ORDER BY rowid"
        for key, attempt in self._select(query, keys):
            found[key].append(Answer.from_json(json.loads(attempt)))
        return dict(found)

    def add(self, answers: Iterable[tuple[str, Answer]]) -> None:
        """Adds answers. One that is there already stays."""
        self._insert("answers", answers)

    def add_attempts(self, attempts: Iterable[tuple[str, Answer]]) -> None:
        self._insert("attempts", attempts)

    def add_pulled(self, request: str, answers: dict[str, Answer]) -> None:
        """Makes these answers stand in this workspace. Other answers to their keys are kept."""
        here = workspace.identity()
        with self.transaction():
            self._select(f"DELETE FROM pulled WHERE workspace = :workspace AND {_AMONG}", answers)
            own = self.find(answers)
            self.add((key, answer) for key, answer in answers.items() if key not in own)
            rows = (
                (here, key, request, json.dumps(answers[key].to_json()))
                for key, answer in own.items()
                if answer.to_json() != answers[key].to_json()
            )
            self._db.executemany("INSERT INTO pulled VALUES (?, ?, ?, ?)", rows)

    def withdraw(self, keys: Collection[str], reason: str) -> None:
        """Turns all answers to these keys into attempts, so their samples are asked for again."""
        with self.transaction():
            for table in ("answers", "pulled"):
                rows = self._select(f"SELECT key, answer FROM {table} WHERE {_AMONG}", keys).fetchall()
                self.add_attempts(
                    (key, replace(Answer.from_json(json.loads(answer)), withdrawn=reason))
                    for key, answer in rows
                )
                self._select(f"DELETE FROM {table} WHERE {_AMONG}", keys)

    def any_unchecked(self, request: str, keys: Collection[str]) -> bool:
        return not set(self.unchecked.get(request) or ()).isdisjoint(keys)

    def withdraw_unchecked(self, request: str) -> None:
        """Sets aside a streak that was never checked, since a later check might find the server mended."""
        if keys := self.unchecked.get(request):
            with self.transaction():
                self.withdraw(keys, "a streak that was not checked")
                self.unchecked.set(request, [])

    def retry_round(self, request: str) -> int:
        return self.retry_rounds.get(request) or 0

    def revisions(self) -> dict[str, int | str]:
        """Returns, by request, a value that changes when a retry or a pull replaces answers.

        A stage depends on it, so that neither dvc.lock nor DVC's run cache brings the earlier answers back.
        """
        pulled = defaultdict(list)
        query = "SELECT request, answer FROM pulled WHERE workspace = ? ORDER BY key"
        for request, answer in self._db.execute(query, [workspace.identity()]):
            pulled[request].append(answer)
        hashes = {request: hash_json([self.retry_round(request), pulled[request]]) for request in pulled}
        return {**self.retry_rounds.all(), **hashes}

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._db.in_transaction:
            yield
        else:
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                yield

    def lock(self, name: str) -> "BaseFileLock":
        """Returns a lock between the processes that use this store. It ends with its process."""
        from filelock import FileLock

        return FileLock(self.path.with_name(f"{self.path.name}.locks") / name)

    def _select(self, query: str, keys: Collection[str]) -> sqlite3.Cursor:
        return self._db.execute(query, {"keys": json.dumps(list(keys)), "workspace": workspace.identity()})

    def _insert(self, table: str, entries: Iterable[tuple[str, Answer]]) -> None:
        with self.transaction():
            rows = ((key, json.dumps(entry.to_json())) for key, entry in entries)
            self._db.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", rows)


@contextmanager
def open_store(path: Path | None = None) -> Iterator[Store]:
    path = path or workspace.store_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    _guard_from_git_clean(path)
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
            db.execute(_PULLED)
            db.execute("PRAGMA synchronous = NORMAL")
            yield store
    except sqlite3.Error as error:
        raise UserError(
            f"the store {path} failed: {error}. Check the disk's free space and permissions, "
            "then run again; the answers so far are kept. A network file system can't hold it: "
            "there, set OCRLAB_STORE to a file on a local disk."
        ) from error


def _guard_from_git_clean(store: Path) -> None:
    """Makes `.store` an empty git repository, since `git clean -xdf` leaves a nested one alone."""
    folder = workspace.root() / ".store"
    if store.is_relative_to(folder) and not (folder / ".git/HEAD").exists():
        # These are all that git requires of a repository: see gitrepository-layout(5).
        for name in ("objects", "refs", "info"):
            (folder / ".git" / name).mkdir(parents=True, exist_ok=True)
        (folder / ".git/info/exclude").write_text("*\n")  # so that editors list no changes in it
        (folder / ".git/HEAD").write_text("ref: refs/heads/main\n")
