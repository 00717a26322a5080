"""These functions lay leaderboards out for the terminal and Markdown."""

from collections import defaultdict
from collections.abc import Iterator

from ocrlab.analysis.ranking import Standing, standings
from ocrlab.records import Official, Result
from ocrlab.report.numbers import counted, signed
from ocrlab.report.terminal import Heading, Passage, TextTable, as_text
from ocrlab.scoring.metric import Metric


def leaderboards(results: dict[str, list[Result]]) -> str:
    return as_text(leaderboard_blocks(results))


def leaderboard_blocks(results: dict[str, list[Result]]) -> Iterator[Passage]:
    for benchmark, runs in results.items():
        ranked = standings(runs)
        metrics = [
            metric for metric in runs[0].task.headline if any(metric.name in run.headline for run in runs)
        ]
        yield Heading(f"{benchmark}: {counted(len(runs[0].rows), 'sample')}, out of 100 [95% interval]")
        rows = [row for standing in ranked for row in _rows(standing, metrics)]
        yield TextTable(
            ["#", "model", *(metric.name for metric in metrics), "signature"], rows, "ll" + "r" * len(metrics)
        )
        if any(run.official for run in runs):
            yield "* By the official evaluator. Below it, our scorer's figures (and their difference)."
        yield from _ties(ranked)
        yield from _notices([standing.result for standing in ranked])


def _rows(standing: Standing, metrics: list[Metric]) -> Iterator[list[str]]:
    result = standing.result
    yield [
        f"{standing.rank}{'=' if standing.tied_with else ''}",
        f"{result.model} *" if result.official else result.model,
        *(_cell(standing, metric) for metric in metrics),
        result.signature,
    ]
    if result.official:
        yield ["", "ours", *(_our_cell(result.official, metric) for metric in metrics), ""]


def _our_cell(official: Official, metric: Metric) -> str:
    value, difference = official.ours.get(metric.name), official.difference.get(metric.name)
    if value is None:
        return "-"
    return f"{value * metric.scale:.2f}" + ("" if difference is None else f" ({signed(difference, metric)})")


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


def _notices(runs: list[Result]) -> Iterator[str]:
    models = defaultdict(list)
    for run in runs:
        for notice in run.manifest.notices:
            models[notice.text()].append(run.model)
    for sentence, names in models.items():
        yield f"{'All models' if 1 < len(names) == len(runs) else ', '.join(names)}: {sentence}"
