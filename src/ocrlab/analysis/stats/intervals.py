"""These functions give 95% intervals for one run. docs/statistics.md has the methods and their coverage."""

from math import isnan, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit  # scipy.stats takes a second to import

from ocrlab.analysis.stats.tally import RESAMPLES, Tally, groups_of
from ocrlab.scoring.metric import Metric, Rows

ALPHA = 0.05
Z = float(ndtri(1 - ALPHA / 2))
_FEW = 15  # resamples of fewer stay too close to what was seen, so Student's interval is added


class Interval(NamedTuple):
    low: float
    high: float


def interval(metric: Metric, rows: Rows) -> Interval | None:
    """Returns the interval in the metric's own units, or None if the metric was not computed."""
    return interval_of(Tally(metric, rows, groups_of(rows))) if rows else None


def interval_of(tally: Tally) -> Interval | None:
    if isnan(tally.value):
        return None
    if tally.binomial:
        return wilson(tally.value, tally.size)
    if not tally.varies:
        return with_unseen(tally)  # resampling equal scores would claim certainty
    low, high = bootstrap(tally)
    if tally.metric.proportion:  # grouping never makes a share more certain
        alone = wilson(tally.value, tally.totals[1, 0])
        low, high = min(low, alone.low), max(high, alone.high)
    return Interval(low, high)


def wilson(share: float, size: float) -> Interval:
    centre = share * size + Z**2 / 2
    reach = Z * sqrt(size * share * (1 - share) + Z**2 / 4)
    low, high = (float(end / (size + Z**2)) for end in (centre - reach, centre + reach))
    return Interval(low if share > 0 else 0.0, high if share < 1 else 1.0)


def unseen_share(size: float) -> float:
    """Returns how common a kind of sample may be although none of `size` was of it, by the exact bound."""
    return float(1 - (ALPHA / 2) ** (1 / size)) if size else 1.0


def full_marks(metric: Metric) -> float:
    """Returns the top of the metric's scale: 1 for rates, 100 for Overall."""
    return 100 / metric.scale


def critical_value(size: int) -> float:
    """Returns Student's t, times the factor by which a bootstrap of so few understates the spread."""
    freedom = max(size - 1, 1)
    return float(stdtrit(freedom, 1 - ALPHA / 2)) * sqrt((freedom + 1) / freedom)


def may_be_unbounded(metric: Metric) -> bool:
    """Says whether the metric counts errors, of which one sample can hold any number, as in a loop."""
    counts_errors = (metric.terms[0].weight > 0) != metric.higher_is_better
    return len(metric.terms) == 1 and counts_errors and not metric.proportion


def with_unseen(tally: Tally) -> Interval:
    """Returns how far a kind of sample that the set happens to lack could move the value, either way."""
    unseen, value = unseen_share(tally.size), tally.value
    return Interval(value * (1 - unseen), value + unseen * max(full_marks(tally.metric) - value, 0))


def bootstrap(tally: Tally) -> Interval:
    """Returns the bias-corrected and accelerated (BCa) interval of the cluster bootstrap."""
    values = tally.resampled[~np.isnan(tally.resampled)]
    tied = np.isclose(values, tally.value, rtol=1e-6, atol=0)
    below = np.mean(np.where(tied, 0.5, values < tally.value))
    bias = ndtri(np.clip(below, 1 / RESAMPLES, 1 - 1 / RESAMPLES))
    acceleration = np.sum(tally.influence**3) / (6 * np.sum(tally.influence**2) ** 1.5)
    ends = bias + np.array([-1, 1]) * critical_value(tally.size)
    low, high = np.quantile(values, ndtr(bias + ends / np.maximum(1 - acceleration * ends, 1e-9)))
    reach = critical_value(tally.size) * float(values.std()) if tally.size < _FEW else 0
    least, most = max(tally.value - reach, 0), min(tally.value + reach, max(full_marks(tally.metric), high))
    return Interval(min(float(low), least), max(float(high), float(most), tally.value))
