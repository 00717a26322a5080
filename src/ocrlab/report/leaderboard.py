"""These functions lay leaderboards out for the terminal and Markdown."""

from collections.abc import Iterator, Mapping

from ocrlab.analysis.cost import Cost
from ocrlab.analysis.ranking import Standing
from ocrlab.records import Official, Result
from ocrlab.report.board import Board
from ocrlab.report.numbers import counted, on_part, points, signed
from ocrlab.report.strings import Strings
from ocrlab.report.terminal import Heading, Passage, TextTable, as_text
from ocrlab.report.why import cost_columns, cost_text
from ocrlab.scoring.metric import Metric


def leaderboards(results: dict[str, list[Result]]) -> str:
    """Gives the scores alone, for the end of a run."""
    return as_text(leaderboard_blocks(results, with_cost=False))


def leaderboard_blocks(
    results: dict[str, list[Result]], summary_only: bool = False, with_cost: bool = True
) -> Iterator[Passage]:
    for benchmark, runs in results.items():
        board = Board(benchmark, runs, Strings("en"), summary_only)
        metrics = [metric for metric in board.metrics if board.has(metric.name)]
        yield Heading(f"{benchmark}: {counted(len(runs[0].rows), 'sample')}, out of 100 [95% interval]")
        rows = [row for standing in board.standings for row in _rows(board, standing, metrics)]
        yield TextTable(
            ["#", "model", *(metric.name for metric in metrics), "signature"], rows, "ll" + "r" * len(metrics)
        )
        if with_cost:
            table = cost_table("cost", board.costs)
            causes = [
                [*row, board.main_cause(model)] for row, model in zip(table.rows, board.costs, strict=True)
            ]
            yield TextTable([*table.headers, "most points lost"], causes, table.align)
        if any(run.official for run in runs):
            yield "* By the official evaluator. Below it, our scorer's figures (and their difference)."
        yield from _ties(board.standings)
        for number, (note, models) in enumerate(board.notes.items(), 1):
            about = (
                board.t("board.everyone") if board.is_everyone(models) else f"†{number} {', '.join(models)}"
            )
            yield f"{about}: {note}"
        if len(board.backends) > 1:
            yield board.t("board.backends")


def cost_table(corner: str, costs: Mapping[str, Cost]) -> TextTable:
    t, names = Strings("en"), cost_columns([*costs.values()])
    rows = [[run, *(cost_text(cost, name) for name in names)] for run, cost in costs.items()]
    return TextTable([corner, *(t.term("cost", name) for name in names)], rows, "l" + "r" * len(names))


def _rows(board: Board, standing: Standing, metrics: list[Metric]) -> Iterator[list[str]]:
    result = standing.result
    marks = [f"†{number}" for number in board.marks(result.model)]
    if result.official:
        marks.append("*")
    yield [
        f"{standing.rank}{'=' if standing.tied_with else ''}",
        " ".join([result.model, *marks]),
        *(_cell(board, standing, metric) for metric in metrics),
        result.signature,
    ]
    if result.official:
        yield ["", "ours", *(_our_cell(result.official, metric) for metric in metrics), ""]


def _our_cell(official: Official, metric: Metric) -> str:
    value, difference = official.ours.get(metric.name), official.difference.get(metric.name)
    if value is None:
        return "-"
    return points(value, metric) + ("" if difference is None else f" ({signed(difference, metric)})")


def _cell(board: Board, standing: Standing, metric: Metric) -> str:
    if (value := standing.result.headline.get(metric.name)) is None:
        return "-"
    cell = points(value, metric)
    if ends := standing.intervals.get(metric.name):
        cell += f" [{ends.low * metric.scale:.1f}, {ends.high * metric.scale:.1f}]"
    return on_part(cell, board.samples_behind(standing.result, metric), len(standing.result.rows))


def _ties(ranked: list[Standing]) -> Iterator[str]:
    models = [standing.result.model for standing in ranked]
    for place, standing in enumerate(ranked):
        below = [model for model in standing.tied_with if model in models[place:]]
        if twins := [model for model in below if model in standing.identical_to]:
            yield f"= {models[place]} is identical to {', '.join(twins)}: their predictions are the same."
        if others := [model for model in below if model not in twins]:
            yield f"= {models[place]} can't be told apart from {', '.join(others)}."
