"""Runs OmniDocBench's official evaluator in Docker.

`figures` sends a model's pages through it in batches, `run` is one container's input and output, `docker`
starts the container, `labels` completes the labels for it, `result_files` keeps what it wrote, and `records`
has what they pass and store.
"""

from collections.abc import Iterable

from ocrlab.errors import UserError
from ocrlab.params import Params


def evaluator_problems(params: Params, benchmarks: Iterable[str]) -> list[str]:
    """Try each benchmark's evaluator, so that a broken one is found before any inference is paid for."""
    problems = []
    for name in dict.fromkeys(benchmarks):
        if (entry := params.benchmarks[name]).evaluator:
            from ocrlab.evaluator.run import Evaluator

            try:
                Evaluator(entry.evaluator, entry.own["cdm"], entry.evaluator_timeout).check()
            except UserError as error:
                problems.append(f"{name}: {error}")
    return problems
