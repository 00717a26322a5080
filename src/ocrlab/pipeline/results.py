"""The scored runs of a workspace."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import IO

from ocrlab import workspace
from ocrlab._util.files import Row, read_table
from ocrlab.errors import UserError
from ocrlab.params import Params
from ocrlab.records import Manifest, Official, Result, scoring_hash
from ocrlab.tasks import get_task

# Opens a workspace path, here or in another revision. Raises FileNotFoundError if it is not there.
Opener = Callable[[Path], IO[bytes]]


def _open_in_workspace(path: Path) -> IO[bytes]:
    return path.open("rb")


def load_result(
    benchmark: str, model: str, columns: list[str] | None = None, open_file: Opener = _open_in_workspace
) -> Result:
    try:
        with open_file(workspace.scores_file(benchmark, model)) as file:
            rows, about = read_table(file, columns)
    except FileNotFoundError as error:
        raise UserError(
            f"{model} has no scores on {benchmark} yet. Run `dvc repro`, or `dvc pull`."
        ) from error
    manifest = Manifest.from_json(about["manifest"])
    result = Result(manifest, get_task(manifest.conditions["task"]), about["summary"], rows)
    try:
        with open_file(workspace.official_file(benchmark)) as file:
            evaluated = json.load(file).get(model)
    except FileNotFoundError:
        return result
    return _with_official(result, evaluated, columns) if evaluated else result


def _with_official(ours: Result, evaluated: Row, columns: list[str] | None) -> Result:
    if evaluated["scoring"] != scoring_hash(ours.manifest, ours.metrics):
        raise UserError(
            f"the official figures of {ours.model} on {ours.benchmark} are out of date. Run `dvc repro`."
        )
    figures = evaluated["summary"]
    rows = []
    for row, page in zip(ours.rows, evaluated["pages"], strict=columns != []):
        names = [name for name in figures if name in row]
        rows.append(row | {name: page[name] for name in names} | {f"ours_{it}": row[it] for it in names})
    notes = {page["image"]: page["notes"] for page in evaluated["pages"] if page["notes"]}
    official = Official(evaluated["image"], evaluated["ours"], evaluated["difference"], notes)
    return Result(
        Manifest.from_json(evaluated["manifest"]), ours.task, ours.metrics | figures, rows, official
    )


def load_results(params: Params) -> dict[str, list[Result]]:
    """The listed models' results, by benchmark."""
    return {
        benchmark: [load_result(benchmark, model) for model in params.run.models]
        for benchmark in params.run.benchmarks
    }
