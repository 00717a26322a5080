"""Checks on the names given to `--benchmark`, `--model` and `--metric`."""

from collections.abc import Iterable, Sequence

from ocrlab.errors import UserError, unknown
from ocrlab.tasks import Task


def require_metric(name: str | None, tasks: Iterable[Task]) -> None:
    known = {metric.name for task in tasks for metric in task.headline}
    if name and name not in known:
        raise UserError(unknown("headline metric", name, known))


def require_listed(kind: str, asked: Sequence[str], listed: Sequence[str]) -> None:
    if missing := [name for name in asked if name not in listed]:
        raise UserError(f"run.{kind}s: {unknown(kind, missing[0], listed)}")


def chosen(kind: str, asked: Sequence[str], listed: Sequence[str]) -> list[str]:
    require_listed(kind, asked, listed)
    return [name for name in listed if name in asked or not asked]
