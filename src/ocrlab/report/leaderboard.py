"""Leaderboards for the terminal."""

from collections import defaultdict
from collections.abc import Iterator

from ocrlab.analysis.document import Block, Heading, Table, as_text, counted
from ocrlab.analysis.ranking import Standing, standings
from ocrlab.results import Result
from ocrlab.scoring.metric import Metric


def leaderboards(results: dict[str, list[Result]]) -> str:
    return as_text(leaderboard_blocks(results))


def leaderboard_blocks(results: dict[str, list[Result]]) -> Iterator[Block]:
    for benchmark, runs in results.items():
        ranked = standings(runs)
        metrics = [
            metric for metric in runs[0].task.headline if any(metric.name in run.headline for run in runs)
        ]
        yield Heading(f"{benchmark}: {counted(len(runs[0].rows), 'sample')}, out of 100 [95% interval]")
        rows = [
            [
                f"{standing.rank}{'=' if standing.tied_with else ''}",
                standing.result.model,
                *(_cell(standing, metric) for metric in metrics),
                standing.result.manifest["signature"],
            ]
            for standing in ranked
        ]
        yield Table(
            ["#", "model", *(metric.name for metric in metrics), "signature"], rows, "ll" + "r" * len(metrics)
        )
        yield from _ties(ranked)
        yield from _exceptions([standing.result for standing in ranked])


def _cell(standing: Standing, metric: Metric) -> str:
    if (value := standing.result.headline.get(metric.name)) is None:
        return "-"
    cell = f"{value * metric.scale:.2f}"
    if ends := standing.intervals.get(metric.name):
        cell += f" [{ends.low * metric.scale:.1f}, {ends.high * metric.scale:.1f}]"
    return cell


def _ties(ranked: list[Standing]) -> Iterator[str]:
    models = [standing.result.model for standing in ranked]
    for place, standing in enumerate(ranked):
        if below := [model for model in standing.tied_with if model in models[place:]]:
            yield f"= {models[place]} can't be told apart from {', '.join(below)}."


def _exceptions(runs: list[Result]) -> Iterator[str]:
    models = defaultdict(list)
    for run in runs:
        for sentence in run.manifest["exceptions"]:
            models[sentence].append(run.model)
    for sentence, names in models.items():
        yield f"{'All models' if 1 < len(names) == len(runs) else ', '.join(names)}: {sentence}"
