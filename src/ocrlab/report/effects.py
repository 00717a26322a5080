"""The page that `ocrlab compare` and `ocrlab ablate` write: a forest plot of the effects, then each pair."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ocrlab.analysis.comparison import Comparison
from ocrlab.analysis.paired import Difference
from ocrlab.report.browser.diff import excerpt
from ocrlab.report.charts.intervals import Estimate, error_bars
from ocrlab.report.conditions import shown
from ocrlab.report.figures import Figure
from ocrlab.report.page import write_page
from ocrlab.report.strings import Strings
from ocrlab.scoring.metric import Metric


def write_effects_page(
    path: Path,
    title: str,
    comparisons: Sequence[Comparison],
    language: str = "en",
    summary_only: bool = False,
) -> None:
    t = Strings(language)
    by_benchmark: dict[str, list[Comparison]] = {}
    for comparison in comparisons:
        by_benchmark.setdefault(comparison.benchmark, []).append(comparison)
    sections = [(name, group, list(_forests(group, t))) for name, group in by_benchmark.items()]
    values = {"title": title, "sections": sections, "summary_only": summary_only}
    write_page(path, "effects.html", t, ["page.js"], shown=shown, excerpt=excerpt, **values)


def _forests(comparisons: list[Comparison], t: Strings) -> Iterator[Figure]:
    """One pair gets a plot of all its metrics; several get a plot for each metric."""
    first = comparisons[0]
    if len(comparisons) == 1:
        rows = [_estimate(_name(found.metric, t), found) for found in first.differences]
        if rows:
            chart = error_bars(rows, t("effects.axis"), from_zero=True)
            yield Figure(t("effects.pair", a=first.a, b=first.b), "", chart)
        return
    one_baseline = all(comparison.a == first.a for comparison in comparisons)
    by_metric: dict[str, list[Estimate]] = {}
    for comparison in comparisons:
        label = comparison.b if one_baseline else f"{comparison.b} − {comparison.a}"
        for found in comparison.differences:
            by_metric.setdefault(_name(found.metric, t), []).append(
                _estimate(label + " †" * bool(comparison.warnings), found)
            )
    caption = t("effects.baseline", a=first.a) if one_baseline else ""
    for name, rows in by_metric.items():
        yield Figure(name, caption, error_bars(rows, t("effects.axis"), from_zero=True))


def _name(metric: Metric, t: Strings) -> str:
    return f"{t.term('metric', metric.name)} {'↑' if metric.higher_is_better else '↓'}"


def _estimate(label: str, found: Difference) -> Estimate:
    value, low, high = (end * found.metric.scale for end in (found.delta, *found.interval))
    return Estimate(label, value, low, high, found.verdict)
