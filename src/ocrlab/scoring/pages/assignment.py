"""Minimum-cost assignment. It must be SciPy's, so that ties fall as in the official evaluator."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


def assign(costs: Matrix) -> list[tuple[int, int]]:
    """The chosen (row, column) couples, by rising row."""
    rows, columns = solver()(costs)
    return list(zip(rows.tolist(), columns.tolist(), strict=True))


@cache
def solver() -> Callable[[Matrix], Any]:
    """`scipy.optimize.linear_sum_assignment`.

    Importing all of `scipy.optimize` takes as long as scoring 80 pages, so its solver is loaded alone.
    """
    scipy = find_spec("scipy")
    folders = [str(Path(scipy.origin).with_name("optimize"))] if scipy and scipy.origin else []
    if (spec := PathFinder.find_spec("scipy.optimize._lsap", folders)) and spec.loader:
        spec.loader.exec_module(module := module_from_spec(spec))
    else:
        module = import_module("scipy.optimize")
    function: Callable[[Matrix], Any] = module.linear_sum_assignment
    return function
