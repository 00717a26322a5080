"""Paired tests say whether the difference between two runs on the same samples is more than noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, isnan, sqrt

import numpy as np
from scipy.special import bdtr, stdtr

from ocrlab.analysis.stats.intervals import (
    ALPHA,
    Interval,
    Z,
    critical_value,
    full_marks,
    may_be_unbounded,
    unseen_share,
)
from ocrlab.analysis.stats.tally import Floats, Tally
from ocrlab.scoring.metric import Metric

NO_TEST = "none"


@dataclass(frozen=True)
class Difference:
    """Says how B differs from A on one metric, in its own units. Multiply by `metric.scale` for points."""

    metric: Metric
    a: float
    b: float
    interval: Interval  # of `delta`
    test: str
    p: float
    p_holm: float  # corrected for all the tests that were made with this one
    gained: int  # samples on which B is better
    lost: int
    samples: tuple[int, int]  # how many the metric rests on, in A and in B

    @property
    def tested(self) -> bool:
        return self.test != NO_TEST

    @property
    def delta(self) -> float:
        return self.b - self.a

    @property
    def significant(self) -> bool:
        return self.p_holm < ALPHA

    @property
    def verdict(self) -> str:
        """Says whether B is `better` or `worse` than A, `identical` to it, or `unclear`."""
        if not self.tested:
            return "identical"
        if not self.significant:
            return "unclear"
        return "better" if (self.delta > 0) == self.metric.higher_is_better else "worse"


def difference(a: Tally, b: Tally, same_predictions: bool = False) -> Difference | None:
    """Tests tallies of the same samples in the same order. Returns None unless both were computed."""
    if isnan(a.value) or isnan(b.value):
        return None
    moves = sample_moves(a, b)
    gained, lost = int((moves > 0).sum()), int((moves < 0).sum())
    if same_predictions and np.array_equal(a.by_sample, b.by_sample):  # another scorer may score them apart
        test, interval, p = NO_TEST, Interval(0.0, 0.0), 1.0
    elif a.binomial and b.binomial and np.array_equal(a.by_sample[:, 1], b.by_sample[:, 1]):
        rose, fell = (gained, lost) if a.metric.higher_is_better else (lost, gained)
        test, interval, p = "exact McNemar", _bonett_price(rose, fell, a.size), mcnemar(gained, lost)
    else:
        test, (interval, p) = "paired bootstrap", contrast([(a, b)])
    return Difference(a.metric, a.value, b.value, interval, test, p, p, gained, lost, (a.samples, b.samples))


def corrected(family: Sequence[Difference]) -> list[Difference]:
    """Applies Holm's correction across the differences. Those that were not tested do not count."""
    p_values = iter(holm([one.p for one in family if one.tested]))
    return [replace(one, p_holm=next(p_values)) if one.tested else one for one in family]


def sample_moves(a: Tally, b: Tally) -> Floats:
    """Returns how much better B is on each sample, or 0 where only one of the two has a value."""
    both = a.by_sample.any(axis=1) & b.by_sample.any(axis=1)
    changed = ~np.isclose(a.by_sample, b.by_sample, rtol=0, atol=1e-12).all(axis=1)
    return np.where(np.any(both & changed, axis=1), b.merit - a.merit, 0.0)


def mcnemar(gained: int, lost: int) -> float:
    """Returns the two-sided p-value of the exact McNemar test."""
    return min(1.0, 2 * float(bdtr(min(gained, lost), gained + lost, 0.5)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrects the p-values for their number, by Holm's step-down method."""
    corrected, highest = list(p_values), 0.0
    for rank, place in enumerate(np.argsort(p_values)):
        corrected[place] = highest = max(highest, min(1.0, p_values[place] * (len(p_values) - rank)))
    return corrected


def _bonett_price(rose: int, fell: int, size: int) -> Interval:
    """Returns Wald's interval for paired shares, with one more sample each way so that it holds for few."""
    up, down = (rose + 1) / (size + 2), (fell + 1) / (size + 2)
    reach = Z * sqrt((up + down - (up - down) ** 2) / (size + 2))
    return Interval(max(up - down - reach, -1.0), min(up - down + reach, 1.0))


def contrast(pairs: Sequence[tuple[Tally, Tally]]) -> tuple[Interval, float]:
    """Returns the interval and p-value of Σ (b − a), by a paired cluster bootstrap.

    It uses Student's t on the resamples' spread: counting resamples gives no p small enough to survive Holm.
    """
    delta = sum(b.value - a.value for a, b in pairs)
    size = min(tally.size for pair in pairs for tally in pair)
    changed = np.abs(sum(b.by_group - a.by_group for a, b in pairs)).max(axis=(1, 2)) > 1e-12
    # So few changes all fall one way this often, whatever their size.
    least_p = mcnemar(int(changed.sum()), 0)
    metric = pairs[0][0].metric
    if np.abs(sum(b.influence - a.influence for a, b in pairs)).max() < 1e-12:
        reach, p = unseen_share(size) * full_marks(metric), float(abs(delta) < 1e-12)
    else:
        spread = float(np.nanstd(sum(b.resampled - a.resampled for a, b in pairs)))
        freedom = max(size - 1, 1)
        reach = critical_value(size) * spread
        p = 2 * float(stdtr(freedom, -abs(delta) / max(spread, 1e-12) * sqrt(freedom / (freedom + 1))))
    most = inf if may_be_unbounded(metric) else len(pairs) * full_marks(metric)
    return Interval(max(delta - reach, -most), min(delta + reach, most)), max(p, least_p)
