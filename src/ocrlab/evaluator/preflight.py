"""Finds an evaluator that can't run before any inference is spent on its benchmark."""

from collections.abc import Iterable

from ocrlab.errors import UserError
from ocrlab.params import Params


def evaluator_problems(params: Params, benchmarks: Iterable[str]) -> list[str]:
    problems = []
    for name in dict.fromkeys(benchmarks):
        if (entry := params.benchmarks[name]).evaluator:
            from ocrlab.evaluator.run import Evaluator

            try:
                Evaluator(entry.evaluator, entry.cdm, entry.evaluator_timeout).check()
            except UserError as error:
                problems.append(f"{name}: {error}")
    return problems
