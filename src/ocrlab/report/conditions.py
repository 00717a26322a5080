"""Manifests for reading: each entry once, with the models that share its value."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ocrlab._util.files import Row
from ocrlab._util.hashing import hash_json
from ocrlab.records import Result

# Text that we or a server wrote. Any other text, such as a prompt or a path, may quote the user's documents.
_SHAREABLE = {
    "backend", "catalogue.backend", "catalogue.tag", "data", "data.fingerprint", "data.whole_fingerprint",
    "digest", "endpoint", "evaluator", "identity.digest", "identity.quantisation", "identity.server",
    "identity.server_version", "layout", "lock_hash", "ocrlab", "postprocess", "prompt_hash", "scorer",
    "scored_with", "server_version", "signature", "task", "weights",
}  # fmt: skip
_SHOWN_ELSEWHERE = {"benchmark", "model", "conditions", "notices", "exceptions"}


class ManifestLine(NamedTuple):
    name: str
    values: list[tuple[str | None, list[str]]]  # each with its models, the commonest last; None: not set


def condition_entries(results: Sequence[Result], summary_only: bool) -> list[ManifestLine]:
    """Lists the conditions, which are all that may move a score."""
    return _entries({result.model: result.manifest.conditions for result in results}, summary_only)


def record_entries(results: Sequence[Result], summary_only: bool) -> list[ManifestLine]:
    """Lists the rest of the manifests."""
    records = {}
    for result in results:
        rest = {name: it for name, it in result.manifest.to_json().items() if name not in _SHOWN_ELSEWHERE}
        records[result.model] = dict(_flat(rest, 1))
    return _entries(records, summary_only)


def shown(name: str, value: Any, summary_only: bool) -> str | None:
    if value is None or value in ([], {}):
        return None
    if summary_only and not isinstance(value, int | float) and name not in _SHAREABLE:
        return f"#{hash_json(value)[:8]}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _entries(by_model: dict[str, Row], summary_only: bool) -> list[ManifestLine]:
    entries = []
    for name in dict.fromkeys(name for values in by_model.values() for name in values):
        models: dict[str | None, list[str]] = {}
        for model, values in by_model.items():
            models.setdefault(shown(name, values.get(name), summary_only), []).append(model)
        if list(models) != [None]:
            entries.append(ManifestLine(name, sorted(models.items(), key=lambda pair: len(pair[1]))))
    return entries


def _flat(values: Row, depth: int) -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict) and depth:
            yield from ((f"{name}.{inner}", leaf) for inner, leaf in _flat(value, depth - 1))
        else:
            yield name, value
