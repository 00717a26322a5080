"""Minimum-cost assignment. It must be SciPy's, so that ties fall as in the official evaluator."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

Matrix = NDArray[np.float64]


def assign(costs: Matrix) -> list[tuple[int, int]]:
    """The chosen (row, column) couples, by rising row."""
    rows, columns = linear_sum_assignment(costs)
    return list(zip(rows.tolist(), columns.tolist(), strict=True))
