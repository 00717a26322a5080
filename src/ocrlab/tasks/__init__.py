"""Finds the tasks. Each registers in the entry point group `ocrlab.tasks`, the built-in ones too."""

import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ocrlab import notices
from ocrlab.data.formats.base import LabelFormat
from ocrlab.errors import UserError, unknown
from ocrlab.records import Sample
from ocrlab.tasks.base import Chart, Defaults, ScoreSettings, Task, View

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

__all__ = [
    "Chart",
    "Defaults",
    "LabelFormat",
    "ScoreSettings",
    "Task",
    "View",
    "all_tasks",
    "get_task",
    "package_of",
    "read_task_labels",
    "task_names",
    "task_of_fields",
]

_FALLBACK = "text"  # reads the labels that no other task recognises


def task_names() -> list[str]:
    return list(_entry_points())


@cache
def get_task(name: str) -> Task:
    """Imports the task that is registered under this name."""
    if not (point := _entry_points().get(name)):
        raise UserError(f"{unknown('task', name, task_names())} Another package's task must be installed.")
    try:
        task = point.load()
    except Exception as error:  # another package's import may raise anything
        raise UserError(f"the task '{name}' can't be loaded from {point.value}: {error!r}") from error
    if not isinstance(task, Task) or task.name != name:
        raise UserError(f"{point.value} is registered as the task '{name}', but is no Task of that name")
    notices.add_wordings(task.view.notices)
    return task


def all_tasks() -> list[Task]:
    """Imports every task. A broken one is named and left out, so that it stops only its own users."""
    tasks = []
    for name in task_names():
        try:
            tasks.append(get_task(name))
        except UserError as error:
            print(f"ocrlab: {error}", file=sys.stderr)
    return tasks


def package_of(task: Task) -> str:
    """Names the top-level package or module that registers a task."""
    return _entry_points()[task.name].module.partition(".")[0]


def read_task_labels(
    path: Path,
    task_name: str | None = None,
    encoding: str | None = None,
    *,
    image_column: str | None = None,
    text_column: str | None = None,
    split: str | None = None,
    fields: Mapping[str, str] | None = None,
) -> tuple[Task, list[Sample]]:
    """Reads labels as the named task does. With no name, it finds the task that recognises them."""
    from ocrlab.data.formats.folder import label_files
    from ocrlab.data.labels import LabelError, read_labels

    task_name = task_name or (task_of_fields().name if fields else None)
    tasks = [get_task(task_name)] if task_name else all_tasks()
    files = label_files(path, split, [own for task in tasks for own in task.labels.own_formats])

    def read(task: Task) -> tuple[Task, list[Sample]]:
        return task, read_labels(
            files,
            encoding,
            label_format=task.labels,
            image_column=image_column,
            text_column=text_column,
            fields=fields,
        )

    if task_name:
        return read(tasks[0])
    others = [task for task in tasks if task.name != _FALLBACK]
    for task in others:
        if task.labels.own_format_of(files[0], encoding):
            return read(task)
    try:
        fallback, samples = read(get_task(_FALLBACK))
    except LabelError as error:
        if claimant := _claimant(others, error.columns):
            return read(claimant)
        raise
    columns = {column for sample in samples for column in (*sample.attributes, *sample.annotation)}
    claimant = _claimant(others, columns)
    return read(claimant) if claimant else (fallback, samples)


def task_of_fields() -> Task:
    """Returns the task that scores labels whose columns are fields."""
    return get_task("names")


def _claimant(tasks: list[Task], columns: set[str]) -> Task | None:
    return next((task for task in tasks if task.labels.recognises(columns)), None)


@cache
def _entry_points() -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    points: dict[str, EntryPoint] = {}
    for point in sorted(entry_points(group="ocrlab.tasks"), key=lambda point: point.name):
        if (first := points.setdefault(point.name, point)).value != point.value:
            raise UserError(
                f"{first.value} and {point.value} are both the task '{point.name}'. Uninstall one."
            )
    if _FALLBACK not in points:
        raise UserError("ocrlab's own tasks are not registered. Install ocrlab again.")
    return points
