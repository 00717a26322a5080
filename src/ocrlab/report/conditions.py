"""This lays manifests out for reading: each line once, with the models that share its value."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from ocrlab._util.files import Row
from ocrlab.report.board import Board
from ocrlab.report.summary import setting_text

_SHOWN_ELSEWHERE = {"benchmark", "model", "conditions", "notices", "exceptions", "store"}


class ManifestLine(NamedTuple):
    name: str
    values: list[tuple[str | None, list[str]]]  # each with its models, the commonest last; None: not set


def condition_entries(board: Board) -> list[ManifestLine]:
    """Lists the conditions, which are all that may move a score."""
    return _entries({result.model: result.manifest.conditions for result in board.results}, board)


def record_entries(board: Board) -> list[ManifestLine]:
    """Lists the rest of the manifests, a value to a line."""
    records = {}
    for result in board.results:
        rest = {name: it for name, it in result.manifest.to_json().items() if name not in _SHOWN_ELSEWHERE}
        rest["setups"] = [*rest["setups"].values()]
        values: dict[str, list[Any]] = defaultdict(list)
        for name, value in _flat(rest):
            if value not in (None, *values[name]) and not (board.summary_only and name == "approvals.by"):
                values[name].append(value)
        records[result.model] = {
            name: own[0] if len(own) == 1 else ", ".join(map(str, own)) for name, own in values.items() if own
        }
    return _entries(records, board)


def _entries(by_model: dict[str, Row], board: Board) -> list[ManifestLine]:
    entries = []
    for name in dict.fromkeys(name for values in by_model.values() for name in values):
        models: dict[str | None, list[str]] = {}
        for model, values in by_model.items():
            text = setting_text(name, values.get(name), board.summary_only, board.public)
            models.setdefault(text, []).append(model)
        if list(models) != [None]:
            entries.append(ManifestLine(name, sorted(models.items(), key=lambda pair: len(pair[1]))))
    return entries


def _flat(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each value with its dotted name. The items of a list share theirs."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flat(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for inner in value:
            yield from _flat(inner, name)
    else:
        yield name, float(f"{value:.3g}") if isinstance(value, float) else value
