"""A run's raw answers as a DVC output. The first line is the manifest; then a line per sample."""

import re
from collections.abc import Iterable
from dataclasses import asdict
from itertools import chain
from pathlib import Path

from ocrlab import workspace
from ocrlab._util.files import read_jsonl, replacing, write_jsonl
from ocrlab._util.hashing import hash_bytes
from ocrlab.errors import UserError
from ocrlab.inference.identities import note_exported
from ocrlab.inference.store import Answer, Store
from ocrlab.records import Manifest

RETRIED = "ocrlab retry"  # why an attempt was withdrawn
# Stands for all unexported jobs among the store's retry rounds. A stage that runs them depends on its round.
UNEXPORTED = "unexported"
_MANIFEST_START = re.compile(rb'\{"benchmark": "[^"]+", "model": "[^"]+", "conditions": ')


def write_export(path: Path, manifest: Manifest, rows: Iterable[Answer], store: Store) -> None:
    """A row is an answer with its sample's `image` and its `key`."""
    with replacing(path) as partial:
        write_jsonl(partial, chain([manifest.to_json()], rows))
    _note(store, path, manifest)


def read_export(path: Path) -> tuple[Manifest, list[Answer]]:
    try:
        manifest, *answers = read_jsonl(path)
    except ValueError as error:
        raise UserError(
            f"{path} is damaged. Delete it, or restore it with `dvc checkout --force`."
        ) from error
    return Manifest.from_json(manifest), answers


def reply_flags(answer: Answer) -> list[str]:
    """The flags that the text alone does not show."""
    seen = {"truncated": answer["truncated"], "failed": answer["error"] is not None}
    return [*answer["flags"], *(flag for flag in seen if seen[flag])]


def exports() -> list[Path]:
    """Lists the workspace's exports. A user's own JSON Lines file may lie among them."""
    return sorted(filter(_is_export, workspace.RAW.glob("*/*.jsonl")))


def _is_export(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_MANIFEST_START.match(file.readline(4096)))


def import_exports(store: Store) -> None:
    """Takes in what `dvc pull` brought. DVC deletes a stage's output before it reruns the stage."""
    for path in exports():
        if not store.record("imported", _name(path)):
            manifest, rows = read_export(path)
            with store.transaction():
                _import(store, manifest, rows)
                _note(store, path, manifest)


def retry_round(store: Store, request_signature: str) -> int:
    return int(store.record("retries", request_signature) or 0)


def _import(store: Store, manifest: Manifest, rows: list[Answer]) -> None:
    about = manifest.store
    assert about
    attempts = [(row["key"], attempt) for row in rows for attempt in row.pop("attempts")]
    answers = {row.pop("key"): row for row in rows}
    for answer in answers.values():
        del answer["image"]
    answered = {key: answer for key, answer in answers.items() if answer["error"] is None}
    store.withdraw(store.failed(answered), RETRIED)  # a colleague has retried these
    # Failures from before our own `ocrlab retry` must not come back.
    is_current = about.retry_round >= retry_round(store, about.request)
    store.add((answers if is_current else answered).items())
    store.add_attempts(attempts)
    if is_current:
        store.set_record("retries", about.request, about.retry_round)
    for name, setup in manifest.setups.items():
        store.set_record("setup", name, asdict(setup))
    if manifest.approvals:
        store.set_record("approvals", about.job, [asdict(it) for it in manifest.approvals])


def _note(store: Store, path: Path, manifest: Manifest) -> None:
    assert manifest.store
    note_exported(store, manifest.store.entry, asdict(manifest.identity))
    store.set_record("imported", _name(path), True)


def _name(path: Path) -> str:
    """The manifest stands for the file: it holds the job's signature and the answers' latencies."""
    with path.open("rb") as file:
        return hash_bytes(file.readline() + str(path.stat().st_size).encode())
