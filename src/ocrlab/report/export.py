"""This writes results for other programs: rows as CSV or JSON Lines, and the headline metrics for DVC."""

import json
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from ocrlab import workspace
from ocrlab._util.files import Row, write_csv, write_jsonl
from ocrlab._util.imports import without
from ocrlab.errors import UserError
from ocrlab.records import Result


def export(path: Path, results: Iterable[Result]) -> int:
    """Writes a row for each sample and model, in the format that the suffix names, and counts them."""
    if not (write := _WRITERS.get(path.suffix.lower())):
        raise UserError(f"{path}: name a file that ends in {' or '.join(_WRITERS)}.")
    rows = [row for result in results for row in _rows(result)]
    write(path, rows)
    return len(rows)


def _rows(result: Result) -> Iterator[Row]:
    run = {"benchmark": result.benchmark, "model": result.model, "signature": result.signature}
    return (run | row for row in result.decoded_rows())


def _write_sheet(path: Path, rows: list[Row]) -> None:
    for row in rows:
        row |= {f"attribute.{name}": value for name, value in row.pop("attributes").items()}
    header = list(dict.fromkeys(key for row in rows for key in row))
    write_csv(path, header, ([_cell(row.get(key)) for key in header] for row in rows))


def _cell(value: object) -> object:
    if not isinstance(value, list):
        return value
    words = all(isinstance(item, str) for item in value)
    return " ".join(value) if words else json.dumps(value, ensure_ascii=False)


_WRITERS = {".csv": _write_sheet, ".jsonl": write_jsonl}


_DECIMALS = 6


def write_metrics(results: dict[str, list[Result]]) -> None:
    """Writes the numbers that go into git. They hold no user's text, no time and no path."""
    # dvclive deletes other files in its folder, and adds the rest to an experiment's commit.
    with TemporaryDirectory() as folder:
        _log_metrics(results, folder)
        for file in workspace.METRICS_FILES:
            file.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / file.relative_to(workspace.METRICS), file)


def _log_metrics(results: dict[str, list[Result]], folder: str) -> None:
    with without("pandas"):
        from dvclive import Live

    bars = []
    plotted = None  # the plot has one axis, and so one metric: that which ranks the first benchmark
    with Live(folder, dvcyaml=False, save_dvc_exp=False, report=None) as live:
        for result in (result for runs in results.values() for result in runs):
            values = {name: round(value, _DECIMALS) for name, value in result.headline.items()}
            for name, value in values.items():
                live.log_metric(f"{result.benchmark}/{result.model}/{name}", value, plot=False)
            if result.official:  # so that a diff shows when the scorer changed along with the figures
                live.log_metric(f"{result.benchmark}/{result.model}/official", 1, plot=False)
            for metric in [metric for metric in result.task.headline if metric.name in values][:1]:
                if metric.name == (plotted := plotted or metric.name):
                    run = f"{result.benchmark} {result.model} {metric.name}"
                    bars.append({"run": run, "value": round(values[metric.name] * metric.scale, 2)})
        live.log_plot("leaderboard", bars, x="value", y="run", template="bar_horizontal")
