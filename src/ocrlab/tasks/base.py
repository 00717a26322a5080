"""What the pipeline needs to know about a task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ocrlab.records import Notice, Sample
from ocrlab.scoring.metric import Metric, Rows


@dataclass(frozen=True)
class ScoreSettings:
    scorer: str = "strict"
    cdm: bool = True
    cache: Path | None = None  # a folder in which a slow task may keep scores between runs


@dataclass(frozen=True)
class Task:
    # One row of counts and scores per sample. All rows have the same keys; null where there is no value.
    score: Callable[[Sequence[Sample], Sequence[str], ScoreSettings], list[dict[str, Any]]]
    headline: tuple[Metric, ...]  # the first that was computed ranks the leaderboard
    other: tuple[Metric, ...] = ()
    # Figures that are no metric, such as counts of each kind of error.
    details: Callable[[Rows], dict[str, Any]] = lambda rows: {}
    # Notices on samples that were not scored in full. They stand under the leaderboard.
    notices: Callable[[Rows], list[Notice]] = lambda rows: []
    # What is wrong with the labels for this task; asked before any request.
    problems: Callable[[Sequence[Sample]], list[str]] = lambda samples: []
    # What of the machine a score depends on, such as TeX. A change scores again.
    environment: Callable[[ScoreSettings], str] = lambda settings: ""
    postprocess: str = "none"  # the default of `ocrlab score`
    expected_flags: frozenset[str] = frozenset()  # normal for this task, so not raised
    timeout: float = 180  # seconds a request may take
    back_off: tuple[float, ...] = (2, 5)  # seconds between its attempts, as in the OCF study

    def summarise(self, rows: Rows) -> dict[str, Any]:
        metrics = {metric.name: metric.value(rows) for metric in self.headline + self.other}
        return {**metrics, "samples": len(rows), **self.details(rows)}
