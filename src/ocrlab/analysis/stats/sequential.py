"""A confidence sequence bounds a mean at every look at once, so that looking again and again is safe.

It is the betting interval of Waudby-Smith and Ramdas (2024), with a mixture of constant bets. A gambler bets
that the mean lies above a value. If it does not, Ville's inequality says that the wealth ever reaches 1 / α
with a chance of at most α. That holds for any bounded observations, and so for rare events too.
"""

from typing import Literal

import numpy as np

from ocrlab.analysis.stats.intervals import Interval
from ocrlab.analysis.stats.tally import Floats

Decision = Literal["better", "worse", "same", "unclear"]

# Each gambler stakes one of these shares of the wealth. Large ones suit rare changes, and small ones noise.
_STAKES = np.array([0.97, 0.8, 0.55, 0.3, 0.15, 0.06])[:, None]
_STARTING_WEALTH = np.array([0.2, 0.3, 0.2, 0.12, 0.1, 0.08])
_BISECTIONS = 20


def confidence_sequence(observations: Floats, alpha: float) -> Interval:
    """Bounds the mean of independent observations between -1 and 1, which are in the order of drawing."""
    mean = float(observations.mean())
    return Interval(
        _lower_bound(observations, mean, alpha / 2), -_lower_bound(-observations, -mean, alpha / 2)
    )


def decide(ends: Interval, margin: float, higher_is_better: bool = True) -> Decision:
    """Judges a difference by its interval. One that is smaller than the margin does not matter."""
    if -margin < ends.low and ends.high < margin:
        return "same"
    if ends.low <= 0 <= ends.high:
        return "unclear"
    return "better" if (ends.low > 0) == higher_is_better else "worse"


def _lower_bound(observations: Floats, mean: float, alpha: float) -> float:
    """Finds the highest value that the bets have ruled out. Their wealth falls as the value rises."""
    ruled_out, possible = -1.0, mean
    for _ in range(_BISECTIONS if mean > -1 else 0):
        value = (ruled_out + possible) / 2
        growth = np.log1p(_STAKES * (observations - value) / (1 + value)).cumsum(axis=1)
        wealth = _STARTING_WEALTH @ np.exp(np.minimum(growth, 100))
        if wealth.max() >= 1 / alpha:
            ruled_out = value
        else:
            possible = value
    return ruled_out
