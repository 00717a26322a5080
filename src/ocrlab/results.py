"""The scored runs of a workspace."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ocrlab import workspace
from ocrlab.errors import UserError
from ocrlab.files import Row, read_table
from ocrlab.params import Params
from ocrlab.tasks import Task, get_task

# Opens a workspace path, here or in another revision. Raises FileNotFoundError if it is not there.
Opener = Callable[[Path], IO[bytes]]


@dataclass(frozen=True)
class Result:
    """One model on one benchmark."""

    manifest: dict[str, Any]  # its `conditions` are all that may move a score; its `signature` is their hash
    summary: dict[str, Any]  # every metric by name, and counts
    rows: list[Row]  # one per sample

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
    return Result(about["manifest"], about["summary"], rows)


def load_results(params: Params, columns: list[str] | None = None) -> dict[str, list[Result]]:
    """The listed models' results, by benchmark."""
    return {
        benchmark: [load_result(benchmark, model, columns) for model in params.run.models]
        for benchmark in params.run.benchmarks
    }
