import json

import numpy as np
import pytest
from scipy import stats

from ocrlab.analysis.stats.intervals import interval, interval_of, wilson
from ocrlab.analysis.stats.significance import difference, holm, mcnemar
from ocrlab.analysis.stats.tally import Tally
from ocrlab.scoring.metric import Metric, Term
from ocrlab.scoring.text import ANLS, CER, EM

OVERALL = Metric(
    "overall",
    (Term("text", weight=-100 / 3), Term("table", weight=100 / 3), Term("formula", weight=100 / 3)),
    offset=100 / 3,
    scale=1,
)


def readings(random, lengths, difficulty, skill):
    """Rows of short words with errors, and of pages of which only some have tables or formulas."""
    count = len(lengths)
    edits = np.where(
        difficulty + random.normal(0, 0.5, count) > skill, 1 + random.binomial(lengths - 1, 0.3), 0
    )
    parts = random.beta(2 + skill, 1, (count, 2))
    return [
        {
            "em": float(wrong == 0),
            "anls": 1 - wrong / size if wrong <= size / 2 else 0.0,
            "char_edits": wrong,
            "chars": size,
            "text": wrong / size,
            "table": table if size % 2 else None,
            "formula": formula if size > 5 else None,
        }
        for wrong, size, (table, formula) in zip(
            edits.tolist(), lengths.tolist(), parts.tolist(), strict=True
        )
    ]


def coverage(metric, size, trials):
    """How often one run's interval, and that of a paired difference, hold the population's value."""
    random = np.random.default_rng(7)
    lengths, difficulty = random.integers(1, 9, 10_000), random.normal(size=10_000)
    a, b = (readings(random, lengths, difficulty, skill) for skill in (0.2, 0.7))
    value, delta = metric.value(a), metric.value(b) - metric.value(a)
    held = []
    for _ in range(trials):
        drawn = random.integers(len(a), size=size).tolist()
        left, right = (Tally(metric, [rows[n] for n in drawn], np.arange(size)) for rows in (a, b))
        alone, paired = interval_of(left), difference(left, right).interval
        held.append((alone.low <= value <= alone.high, paired.low <= delta <= paired.high))
    return np.mean(held, axis=0)


@pytest.mark.parametrize("metric", [EM, ANLS, CER, OVERALL], ids=lambda metric: metric.name)
@pytest.mark.parametrize(("size", "trials"), [(50, 400), (3706, 120)])
def test_intervals_cover_about_95_percent_of_the_time(metric, size, trials):
    three_errors = 3 * (0.95 * 0.05 / trials) ** 0.5
    assert coverage(metric, size, trials) == pytest.approx([0.95, 0.95], abs=three_errors)


def test_a_handful_of_samples_gets_a_wide_enough_interval():
    assert coverage(ANLS, 4, 300)[0] > 0.9


def test_wilson_gives_newcombes_figures():
    # Newcombe 1998, "Two-sided confidence intervals for the single proportion", method 3.
    assert wilson(81 / 263, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


def test_wilson_and_mcnemar_agree_with_scipy():
    for right, size in np.sort(np.random.default_rng(0).integers(1, 300, (30, 2))).tolist():
        test = stats.binomtest(right, size)
        assert wilson(right / size, size) == pytest.approx(tuple(test.proportion_ci(method="wilson")))
        assert mcnemar(right, size - right) == pytest.approx(test.pvalue)


@pytest.mark.parametrize("size", [400, 6000])  # the larger is pooled before it is resampled
def test_a_ratios_interval_agrees_with_scipys_bootstrap(size):
    random = np.random.default_rng(1)
    rows = readings(random, random.integers(1, 9, size), random.normal(size=size), 0.5)
    theirs = stats.bootstrap(
        [[row[name] for row in rows] for name in ("char_edits", "chars")],
        lambda edits, chars, axis: edits.sum(axis) / chars.sum(axis),
        paired=True,
        n_resamples=3000,
        batch=500,
        method="BCa" if size < 1000 else "percentile",
        rng=random,
    ).confidence_interval
    assert interval(CER, rows) == pytest.approx(tuple(theirs), abs=(theirs.high - theirs.low) / 12)
    assert interval(CER, rows) == interval(CER, rows)


def test_copies_within_a_group_add_no_certainty():
    rows = [{"em": float(n % 2), "attributes": json.dumps({"group": f"doc{n}"})} for n in range(40)]
    assert interval(EM, rows * 25) == pytest.approx(interval(EM, rows), abs=0.035)
    assert interval(EM, [{"em": row["em"]} for row in rows * 25]).low > 0.46


def test_a_perfect_record_is_not_certain():
    assert interval(CER, [{"char_edits": 0, "chars": 900}] * 20) == pytest.approx((0, 0.1684), abs=1e-4)


def test_a_good_models_interval_comes_from_its_own_errors():
    few, more = ([{"char_edits": n % most, "chars": 900} for n in range(24)] for most in (3, 30))
    assert interval(CER, few).high < 0.002 < interval(CER, more).high < 0.02


def loop_coverage(size, trials):
    """One answer in 50 is 20 times as long as its label."""
    random, held = np.random.default_rng(0), 0
    for _ in range(trials):
        edits = np.where(random.random(size) < 0.02, 76, random.poisson(0.3, size))
        low, high = interval(CER, [{"char_edits": count, "chars": 4} for count in edits.tolist()])
        held += low <= (0.02 * 76 + 0.98 * 0.3) / 4 <= high
    return held / trials


def test_a_few_hundred_samples_allow_for_rare_loops():
    assert loop_coverage(200, 300) > 0.91


@pytest.mark.parametrize("after", [[0, 0, 0, 0], [0, 0, 0, 1], [0, 0.5, 0, 0]])
def test_a_bounded_metrics_difference_stays_in_range(after):
    a, b = (Tally(ANLS, [{"anls": value} for value in values], np.arange(4)) for values in ([1] * 4, after))
    assert difference(a, b).interval.low == -1 and difference(b, a).interval.high == 1


def test_an_error_rate_can_differ_by_more_than_100_points():
    a, b = (
        Tally(CER, [{"char_edits": n * more, "chars": 4} for n in range(8, 18)], np.arange(10))
        for more in (0, 1)
    )
    assert difference(a, b).interval.low > 2


def test_a_metric_that_was_not_computed_has_no_interval():
    assert interval(OVERALL, [{"text": 0.1, "table": 0.9, "formula": None}] * 5) is None


def test_holm_steps_down_and_never_reorders():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_equal_runs_differ_significantly_at_most_one_time_in_twenty():
    random = np.random.default_rng(2)
    for size in (4, 50):
        false_alarms = 0
        for _ in range(300):
            lengths, difficulty = random.integers(1, 9, size), random.normal(size=size)
            a, b = (Tally(CER, readings(random, lengths, difficulty, 0), np.arange(size)) for _ in "ab")
            false_alarms += difference(a, b).significant
        assert false_alarms <= 22
