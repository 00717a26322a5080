"""A tally holds a metric's per-sample counts as arrays, and resamples them by a seeded cluster bootstrap."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from ocrlab.records import attributes_of
from ocrlab.scoring.group_mean import GroupMean, GroupPlaces, GroupTerm, with_terms
from ocrlab.scoring.metric import Metric, Rows

Floats = NDArray[np.float64]
Places = NDArray[np.intp]

RESAMPLES = 2000
SEED = 20260731
# More groups than this are pooled at random. The pools are as independent as the groups, and cost no more.
_MOST_DRAWN = 4096


def groups_of(rows: Rows) -> Places:
    """Numbers each row's cluster, which its `group` attribute names. A row with none stands alone."""
    numbers: dict[object, int] = {}
    names = (attributes.get("group") or place for place, attributes in enumerate(attributes_of(rows)))
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.intp)


class Tally:
    """Holds one metric's counts on one run. Tallies with equal groups are resampled alike, and so paired."""

    def __init__(self, metric: Metric, rows: Rows, groups: Places, cap: float | None = None) -> None:
        """With `cap`, no sample's numerator counts for more than that many times its denominator."""
        metric = with_terms(metric, rows)
        self.metric, self._groups = metric, groups
        counts = np.array([term.counts(rows) for term in metric.terms], dtype=float)
        if cap is not None:
            counts[:, 0] = np.minimum(counts[:, 0], counts[:, 1] * cap)
        self.by_sample: Floats = counts.transpose(2, 1, 0)  # sample, numerator or denominator, term
        self._weights = np.array([term.weight for term in metric.terms])
        self._least = np.array([term.least_denominator for term in metric.terms])
        self.totals: Floats = self.by_sample.sum(axis=0)
        self.value = float(self._of(self.totals))  # NaN if it was not computed

    def value_at(self, places: Sequence[int]) -> float:
        totals = self.by_sample.T.take(places, axis=-1).sum(axis=-1).T  # along rows, which is far quicker
        if isinstance(places, GroupPlaces):
            totals *= [not isinstance(it, GroupTerm) or it.group == places.group for it in self.metric.terms]
        return float(self._of(totals))

    def _of(self, totals: Floats) -> Floats:
        sizes = np.maximum(totals[..., 1, :], self._least)
        ratios = totals[..., 0, :] / np.where(sizes > 0, sizes, np.nan)
        if isinstance(self.metric, GroupMean):  # a slice or a resample may lack some groups
            return np.asarray(np.nanmean(ratios, axis=-1) * self._weights.sum())
        return np.asarray(self.metric.offset + ratios @ self._weights)

    @cached_property
    def by_group(self) -> Floats:
        return _add_up(self.by_sample, self._groups)

    @cached_property
    def samples(self) -> int:
        """Counts the samples that the metric rests on. TEDS, for one, needs a page with a table."""
        return int(self.by_sample.any(axis=(1, 2)).sum())

    @cached_property
    def size(self) -> int:
        """Counts the independent observations behind the metric: for Overall, those of its rarest part."""
        return int(self.by_group.any(axis=1).sum(axis=0).min())

    @property
    def binomial(self) -> bool:
        """Says whether the metric is a share of independent samples, each right or wrong."""
        return self.metric.proportion and self.size == self.totals[1, 0]

    @cached_property
    def merit(self) -> Floats:
        """Returns what each sample adds to the value, signed so that more is better."""
        added: Floats = self.by_sample[:, 0] @ (self._weights / np.maximum(self.totals[1], 1))
        return added if self.metric.higher_is_better else -added

    @cached_property
    def from_perfect(self) -> Floats:
        """Returns how far each sample moves the value from a perfect score. Their sum is the whole way."""
        perfect = (self._weights > 0) == self.metric.higher_is_better  # a term is at its best at 1, or at 0
        short = self.by_sample[:, 0] - self.by_sample[:, 1] * perfect
        sizes = np.maximum(self.totals[1], self._least)
        return np.asarray(short @ (self._weights / np.where(sizes > 0, sizes, 1)))

    @cached_property
    def influence(self) -> Floats:
        """Returns how far each group pulls the value, to first order."""
        sizes = np.maximum(self.totals[1], 1)
        residuals = self.by_group[:, 0] - self.by_group[:, 1] * self.totals[0] / sizes
        return np.asarray(residuals @ (self._weights / sizes))

    @property
    def varies(self) -> bool:
        """Says whether the groups' scores differ. If they do not, resampling them shows nothing."""
        return self.size > 0 and bool(np.abs(self.influence).max() > 1e-12)

    @cached_property
    def resampled(self) -> Floats:
        """Returns the value in each resample of the groups, or NaN where none drawn has a value."""
        drawn = self.by_group
        if len(drawn) > _MOST_DRAWN:
            drawn = _add_up(drawn, np.random.default_rng(SEED).permutation(len(drawn)) % _MOST_DRAWN)
        totals = _times_drawn(len(drawn)) @ drawn.reshape(len(drawn), -1).astype(np.float32)
        return self._of(totals.astype(float).reshape(RESAMPLES, *drawn.shape[1:]))


def samples_behind(metric: Metric, rows: Rows) -> int:
    """Counts the rows that the metric rests on."""
    return Tally(metric, rows, np.arange(len(rows))).samples


def _add_up(counts: Floats, numbers: Places) -> Floats:
    columns = [np.bincount(numbers, column) for column in counts.reshape(len(counts), -1).T]
    return np.array(columns, dtype=float).T.reshape(-1, *counts.shape[1:])


@lru_cache(maxsize=4)
def _times_drawn(size: int) -> NDArray[np.float32]:
    """Counts how often each resample draws each group, so that one matrix product resamples any metric."""
    random = np.random.default_rng(SEED)
    times = np.empty((RESAMPLES, size), dtype=np.float32)
    for block in np.array_split(times, 20):
        drawn = random.integers(size, size=block.shape) + size * np.arange(len(block))[:, None]
        block[:] = np.bincount(drawn.ravel(), minlength=block.size).reshape(block.shape)
    return times
