"""The scored runs of a workspace."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ocrlab import workspace
from ocrlab._util.files import Row, read_table
from ocrlab._util.hashing import hash_json
from ocrlab.errors import UserError
from ocrlab.params import Params
from ocrlab.tasks import Task, get_task

# Opens a workspace path, here or in another revision. Raises FileNotFoundError if it is not there.
Opener = Callable[[Path], IO[bytes]]


@dataclass(frozen=True)
class Official:
    """Marks a result whose figures are the official evaluator's. Each row keeps ours as `ours_<metric>`."""

    image: str
    ours: dict[str, float | None]  # our scorer's value of each metric that the evaluator gave
    difference: dict[str, float | None]  # ours less the official one
    notes: dict[str, list[str]]  # by page: what went wrong there, such as `stalled`


@dataclass(frozen=True)
class Result:
    """One model on one benchmark."""

    manifest: dict[str, Any]  # its `conditions` are all that may move a score; its `signature` is their hash
    summary: dict[str, Any]  # every metric by name, and counts
    rows: list[Row]  # one per sample
    official: Official | None = None

    @property
    def benchmark(self) -> str:
        return str(self.manifest["benchmark"])

    @property
    def model(self) -> str:
        return str(self.manifest["model"])

    @property
    def task(self) -> Task:
        return get_task(self.manifest["conditions"]["task"])

    @property
    def headline(self) -> dict[str, float]:
        """The headline metrics that were computed."""
        values = {metric.name: self.summary[metric.name] for metric in self.task.headline}
        return {name: value for name, value in values.items() if value is not None}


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
    result = Result(about["manifest"], about["summary"], rows)
    try:
        with open_file(workspace.official_file(benchmark)) as file:
            evaluated = json.load(file).get(model)
    except FileNotFoundError:
        return result
    return _with_official(result, evaluated, columns) if evaluated else result


def with_conditions(manifest: Row, **more: object) -> Row:
    """The manifest with a later stage's conditions added, and signed."""
    conditions = manifest["conditions"] | more
    return manifest | {"conditions": conditions, "signature": hash_json(conditions)[:8]}


def scoring_hash(manifest: Row, summary: Row) -> str:
    """Ties official figures to the scores that they stand beside."""
    return hash_json([manifest["signature"], summary])


def _with_official(ours: Result, evaluated: Row, columns: list[str] | None) -> Result:
    if evaluated["scoring"] != scoring_hash(ours.manifest, ours.summary):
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
    return Result(evaluated["manifest"], ours.summary | figures, rows, official)


def load_results(params: Params) -> dict[str, list[Result]]:
    """The listed models' results, by benchmark."""
    return {
        benchmark: [load_result(benchmark, model) for model in params.run.models]
        for benchmark in params.run.benchmarks
    }
