"""Gives each lost point one cause, so that a score's shortfall, or the gap between two, can be split."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ocrlab.analysis.stats.tally import Floats, Tally
from ocrlab.scoring.explain import explain
from ocrlab.scoring.metric import Rows

# Where tests stand in for a label, the task's own `fault` column names one of the last five.
CAUSES = (
    "gave_up", "looped", "cut_off", "wrapped", "script", "look_alike", "misread",
    "text_missing", "text_unwanted", "order", "table", "formula",
)  # fmt: skip
NOT_READINGS = CAUSES[:3]  # such an answer says nothing of how well the model sees
LOOP_FLAGS = frozenset({"loop", "repeat_guard"})
_WORD = re.compile("[a-z]+|[0-9]+")
_LONGEST_EXPLAINED = 200  # a longer label has errors of many kinds


def cause_of(row: Mapping[str, Any]) -> str:
    """Names what an answer's lost points are put down to. The first cause that fits counts."""
    flags, prediction = set(row["flags"]), row["prediction"].strip()
    if flags & LOOP_FLAGS:
        return "looped"
    if flags & {"refusal", "failed", "missing"}:
        return "gave_up"
    # An answer that holds the whole label lost nothing by being cut off.
    if any(_is_wrapped(label.strip(), prediction) for label in row.get("answers") or [row["label"]]):
        return "wrapped"
    if "truncated" in flags:
        return "cut_off"
    kind = _kind_of(row)
    if not prediction or "control_tokens" in flags or kind == "unreadable":
        return "gave_up"
    return kind if kind in ("script", "look_alike") else row.get("fault") or "misread"


@lru_cache(maxsize=4096)
def _is_wrapped(label: str, prediction: str) -> bool:
    """Says whether the label stands amid other text. `23` in `1230` is no right answer."""
    label, prediction = label.lower(), prediction.lower()
    is_inside = label not in ("", prediction) and label in prediction
    return is_inside and _delimited(label) in _delimited(prediction)


def _delimited(text: str) -> str:
    """Marks both ends of each number and Latin word, so that only whole ones match."""
    return _WORD.sub("\0\\g<0>\0", text)


def _kind_of(row: Mapping[str, Any]) -> str | None:
    """Returns the kind of error: the row's own, that of all its wrong fields, or that of a short text."""
    if "error_kind" in row:
        return str(row["error_kind"])
    if row.get("fields"):
        kinds = {reading["error"] for reading in json.loads(row["fields"])} - {None}
        return kinds.pop() if len(kinds) == 1 else None
    return explain(row["label"], row["prediction"]) if 0 < len(row["label"]) <= _LONGEST_EXPLAINED else None


class Losses:
    """Holds what each sample costs one run on one metric, and why."""

    def __init__(self, tally: Tally, rows: Rows) -> None:
        self.by_sample: Floats = tally.from_perfect
        lost = np.abs(self.by_sample) > 1e-12
        self.causes = np.array(
            [cause_of(row) if is_lost else "" for row, is_lost in zip(rows, lost, strict=True)]
        )
        self.places = {cause: np.flatnonzero(self.causes == cause) for cause in CAUSES}

    def count(self, cause: str) -> int:
        return len(self.places[cause])

    def total(self, cause: str) -> float:
        return float(self.by_sample[self.places[cause]].sum())

    @property
    def main_cause(self) -> str | None:
        """Names the cause that costs most, or returns None for a perfect run."""
        return max(filter(self.count, CAUSES), key=lambda cause: abs(self.total(cause)), default=None)


@dataclass(frozen=True)
class GapPart:
    """Holds one cause's part of B − A, in the metric's own units."""

    cause: str
    a: int  # the samples on which A lost points for this cause
    b: int
    delta: float


def split_gap(a: Losses, b: Losses) -> list[GapPart]:
    """Splits B − A by cause. The parts add up to it, and the one that widens it most comes first."""
    parts = [
        GapPart(cause, a.count(cause), b.count(cause), b.total(cause) - a.total(cause)) for cause in CAUSES
    ]
    sign = -1 if sum(part.delta for part in parts) < 0 else 1
    return sorted((part for part in parts if part.a or part.b), key=lambda part: -sign * part.delta)
