"""The tasks. To add one, write a module with a `TASK` in this folder."""

import pkgutil
from importlib import import_module

from ocrlab.tasks.base import ScoreSettings, Task

__all__ = ["TASK_NAMES", "ScoreSettings", "Task", "get_task"]

TASK_NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__) if module.name != "base")


def get_task(name: str) -> Task:
    task: Task = import_module(f"{__name__}.{name}").TASK
    return task
