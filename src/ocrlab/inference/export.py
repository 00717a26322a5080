"""An export holds a run's raw answers as a DVC output: a line for the manifest, then one for each sample."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ocrlab import workspace
from ocrlab._util.cache import digest_of
from ocrlab._util.files import Row, read_jsonl, replacing, write_jsonl
from ocrlab.errors import UserError
from ocrlab.inference.store import RETRIED, Store
from ocrlab.records import Answer, Manifest, StoreKeys

_MANIFEST_START = re.compile(rb'\{"benchmark": "[^"]+", "model": "[^"]+", "conditions": ')
_ROW_START = re.compile(rb'\{"image": (".*?"), "key": "(\w+)"')


class Export(NamedTuple):
    """Holds a run's answers. The three lists are in the samples' order."""

    manifest: Manifest
    answers: list[Answer]
    ids: list[str]
    keys: list[str]


def write_export(path: Path, export: Export, store: Store) -> None:
    rows = map(_row, export.ids, export.keys, export.answers)
    with replacing(path) as partial:
        write_jsonl(partial, chain([export.manifest.to_json()], rows))
    _note_imported(store, path, export.manifest)


def _row(image: str, key: str, answer: Answer) -> Row:
    attempts = [attempt.to_json() for attempt in answer.attempts]
    return {"image": image, "key": key, **answer.to_json(), "attempts": attempts}


def read_export(path: Path) -> Export:
    try:
        manifest, *rows = read_jsonl(path)
        ids, keys = [row.pop("image") for row in rows], [row.pop("key") for row in rows]
    except (ValueError, KeyError) as error:
        raise UserError(
            f"{path} is damaged. Delete it, or restore it with `dvc checkout --force`."
        ) from error
    return Export(Manifest.from_json(manifest), [Answer.from_json(row) for row in rows], ids, keys)


def read_keys(path: Path) -> tuple[Manifest, dict[str, str]]:
    """Returns the manifest, and each key's id. It reads no answer, and so suits only an imported export."""
    with path.open("rb") as file:
        manifest = Manifest.from_json(json.loads(file.readline()))
        starts = list(filter(None, map(_ROW_START.match, file)))
    ids = json.loads(b"[%s]" % b",".join(start[1] for start in starts))
    return manifest, {start[2].decode(): name for start, name in zip(starts, ids, strict=True)}


def exports() -> list[Path]:
    """Lists the workspace's exports. A user's own JSON Lines file may lie among them."""
    return sorted(filter(_is_export, workspace.RAW.glob("*/*.jsonl")))


def _is_export(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_MANIFEST_START.match(file.readline(4096)))


def import_exports(store: Store) -> None:
    """Makes the answers in the workspace's exports stand, whether `dvc pull` or a checkout brought them."""
    for path in exports():
        if store.imported.get(_place(path)) != digest_of(path, "sha256"):
            export = read_export(path)
            with store.transaction():
                _import(store, export)
                _note_imported(store, path, export.manifest)


def store_keys(manifest: Manifest) -> StoreKeys:
    assert manifest.store
    return manifest.store


def _import(store: Store, export: Export) -> None:
    manifest, about = export.manifest, store_keys(export.manifest)
    theirs = dict(zip(export.keys, export.answers, strict=True))
    our_round, our_attempts = store.retry_round(about.request), store.attempts(theirs)

    def we_reopened(key: str) -> bool:
        attempts = our_attempts.get(key, [])
        # An export of an earlier round may hold an answer that we never saw, to a sample that we reopened.
        predates = about.retry_round < our_round and _retries(theirs[key].attempts) < _retries(attempts)
        return predates or _is_reopened(theirs[key], attempts)

    ours = store.find([key for key, answer in theirs.items() if answer.attempts])
    store.withdraw([key for key in ours if _is_reopened(ours[key], theirs[key].attempts)], RETRIED)
    standing = {key: answer for key, answer in theirs.items() if not we_reopened(key)}
    if store.any_unchecked(about.request, standing):
        store.withdraw_unchecked(about.request)  # now, or the pulled answers would go with them
    store.add_pulled(about.request, standing)
    store.add_attempts((key, attempt) for key, answer in theirs.items() for attempt in answer.attempts)
    # An export with a reopened answer must not pass for current, even if its round has reached ours.
    their_round = about.retry_round if len(standing) == len(theirs) else about.retry_round + 1
    store.retry_rounds.set(about.request, max(our_round, their_round))
    for name, setup in manifest.setups.items():
        store.setups.set(name, setup)
    if manifest.approvals:
        store.approvals.set(about.job, manifest.approvals)


def _retries(attempts: Iterable[Answer]) -> int:
    return sum(attempt.withdrawn == RETRIED for attempt in attempts)


def _is_reopened(answer: Answer, attempts: Iterable[Answer]) -> bool:
    return any(attempt == replace(answer, withdrawn=RETRIED, attempts=[]) for attempt in attempts)


def _note_imported(store: Store, path: Path, manifest: Manifest) -> None:
    entry = store_keys(manifest).entry
    earlier = [identity for identity in store.finished.get(entry) or [] if identity != manifest.identity]
    store.finished.set(entry, [*earlier, manifest.identity])
    store.imported.set(_place(path), digest_of(path, "sha256"))


def _place(path: Path) -> str:
    return f"{workspace.identity()}/{path.as_posix()}"
