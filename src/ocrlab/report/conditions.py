"""This lays manifests out for reading: each line once, with the models that share its value."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ocrlab._util.files import Row
from ocrlab.records import Result
from ocrlab.report.summary import setting_text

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


def _entries(by_model: dict[str, Row], summary_only: bool) -> list[ManifestLine]:
    entries = []
    for name in dict.fromkeys(name for values in by_model.values() for name in values):
        models: dict[str | None, list[str]] = {}
        for model, values in by_model.items():
            models.setdefault(setting_text(name, values.get(name), summary_only), []).append(model)
        if list(models) != [None]:
            entries.append(ManifestLine(name, sorted(models.items(), key=lambda pair: len(pair[1]))))
    return entries


def _flat(values: Row, depth: int) -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict) and depth:
            yield from ((f"{name}.{inner}", leaf) for inner, leaf in _flat(value, depth - 1))
        else:
            yield name, value
