"""Counts each run once, for the ranking, the comparisons and the charts that rest on it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

from ocrlab._util.files import Row
from ocrlab.analysis.causes import Losses
from ocrlab.analysis.cost import Cost, cost_of
from ocrlab.analysis.slices import slice_places
from ocrlab.analysis.stats.tally import Places, Tally, groups_of
from ocrlab.records import Result
from ocrlab.scoring.metric import Metric


def shared_metrics(results: Sequence[Result]) -> list[Metric]:
    """Lists the headline metrics that all of the results have. The first ranks them."""
    return [
        metric
        for metric in results[0].task.headline
        if all(metric.name in result.headline for result in results)
    ]


class TalliedRun:
    """Holds a run's tallies, losses and slices, on all its rows or on those that it shares with another."""

    def __init__(self, result: Result, rows: list[Row] | None = None, grouped_as: Self | None = None) -> None:
        self.result, self.rows = result, result.rows if rows is None else rows
        self.groups: Places = grouped_as.groups if grouped_as else groups_of(self.rows)
        self._tallies: dict[str, Tally] = {}
        self._losses: dict[str, Losses] = {}

    def tally(self, metric: Metric) -> Tally:
        if metric.name not in self._tallies:
            self._tallies[metric.name] = Tally(metric, self.rows, self.groups)
        return self._tallies[metric.name]

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        """Holds the tally of each headline metric that was computed."""
        return {metric.name: self.tally(metric) for metric in shared_metrics([self.result])}

    def losses(self, metric: str) -> Losses:
        if metric not in self._losses:
            self._losses[metric] = Losses(self.tallies[metric], self.rows)
        return self._losses[metric]

    @cached_property
    def keys(self) -> list[tuple[str, str]]:
        return [(row["image"], row["label"]) for row in self.rows]

    @cached_property
    def answers(self) -> list[str]:
        return [row["raw"] for row in self.rows]

    @cached_property
    def slices(self) -> dict[str, dict[str, list[int]]]:
        return slice_places(self.rows)

    @cached_property
    def cost(self) -> Cost:
        return cost_of(self.result)
