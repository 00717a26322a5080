"""The difference between two runs on the same samples, and whether it is more than noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan, sqrt

import numpy as np
from scipy.special import bdtr, stdtr

from ocrlab.analysis.intervals import ALPHA, Interval, Z, critical_value, full_marks, unseen_share
from ocrlab.analysis.tally import Floats, Tally
from ocrlab.scoring.metric import Metric


@dataclass(frozen=True)
class Difference:
    """In the metric's own units: multiply by `metric.scale` for points."""

    metric: Metric
    a: float
    b: float
    interval: Interval  # of `delta`
    test: str
    p: float
    p_holm: float  # corrected for all the tests that were made with this one
    gained: int  # samples on which B is better
    lost: int

    @property
    def delta(self) -> float:
        return self.b - self.a

    @property
    def significant(self) -> bool:
        return self.p_holm < ALPHA

    @property
    def verdict(self) -> str:
        """B against A: `better`, `worse` or `unclear`."""
        if not self.significant:
            return "unclear"
        return "better" if (self.delta > 0) == self.metric.higher_is_better else "worse"


def difference(a: Tally, b: Tally) -> Difference | None:
    """For tallies of the same samples in the same order. None unless both were computed."""
    if isnan(a.value) or isnan(b.value):
        return None
    moves = sample_moves(a, b)
    gained, lost = int((moves > 0).sum()), int((moves < 0).sum())
    if a.binomial and b.binomial and np.array_equal(a.by_sample[:, 1], b.by_sample[:, 1]):
        rose, fell = (gained, lost) if a.metric.higher_is_better else (lost, gained)
        test, interval, p = "exact McNemar", _bonett_price(rose, fell, a.size), mcnemar(gained, lost)
    else:
        test, (interval, p) = "paired bootstrap", _paired_bootstrap(a, b)
    return Difference(a.metric, a.value, b.value, interval, test, p, p, gained, lost)


def sample_moves(a: Tally, b: Tally) -> Floats:
    """How much better B is on each sample; 0 where only one of the two has a value."""
    both = a.by_sample.any(axis=1) & b.by_sample.any(axis=1)
    changed = ~np.isclose(a.by_sample, b.by_sample, rtol=0, atol=1e-12).all(axis=1)
    return np.where((both & changed).any(axis=1), b.merit - a.merit, 0.0)


def mcnemar(gained: int, lost: int) -> float:
    return min(1.0, 2 * float(bdtr(min(gained, lost), gained + lost, 0.5)))


def holm(differences: Sequence[Difference]) -> list[Difference]:
    """The same differences, with p-values corrected for their number."""
    corrected, highest = list(differences), 0.0
    for rank, (place, found) in enumerate(sorted(enumerate(differences), key=lambda pair: pair[1].p)):
        highest = max(highest, min(1.0, found.p * (len(differences) - rank)))
        corrected[place] = replace(found, p_holm=highest)
    return corrected


def _bonett_price(rose: int, fell: int, size: int) -> Interval:
    """Wald's interval for paired shares, with one more sample each way so that it holds for few."""
    up, down = (rose + 1) / (size + 2), (fell + 1) / (size + 2)
    reach = Z * sqrt((up + down - (up - down) ** 2) / (size + 2))
    return Interval(max(up - down - reach, -1.0), min(up - down + reach, 1.0))


def _paired_bootstrap(a: Tally, b: Tally) -> tuple[Interval, float]:
    """Student's t on the bootstrap's spread. Counting resamples gives no p small enough to survive Holm."""
    delta, size = b.value - a.value, min(a.size, b.size)
    changed = int((~np.isclose(a.by_group, b.by_group, rtol=0, atol=1e-12)).any(axis=(1, 2)).sum())
    least_p = mcnemar(changed, 0)  # so few changes all fall one way this often, whatever their size
    if np.abs(b.influence - a.influence).max() < 1e-12:
        reach, p = unseen_share(size) * full_marks(a.metric), float(abs(delta) < 1e-12)
    else:
        spread, freedom = float(np.nanstd(b.resampled - a.resampled)), max(size - 1, 1)
        reach = critical_value(size) * spread
        p = 2 * float(stdtr(freedom, -abs(delta) / max(spread, 1e-12) * sqrt(freedom / (freedom + 1))))
    return Interval(delta - reach, delta + reach), max(p, least_p)
