"""Words the gap between two runs, and a run's cost, for the terminal and for pages alike."""

from collections.abc import Sequence

from ocrlab.analysis.compare import Comparison
from ocrlab.analysis.cost import Cost
from ocrlab.report.numbers import MISSING, count, points, seconds
from ocrlab.report.strings import Strings


def gap_sentence(pair: Comparison, t: Strings) -> str:
    """Says in one sentence who is ahead, by how much, and what the largest cause is."""
    found = pair.differences[0]
    metric, name = found.metric, t.term("metric", found.metric.name)
    if found.verdict == "identical":
        return t("why.identical", a=pair.a, b=pair.b)
    if abs(found.delta) < 1e-12:
        return t("why.level", a=pair.a, b=pair.b, metric=name)
    is_b_ahead = (found.delta > 0) == metric.higher_is_better
    ahead, behind = (pair.b, pair.a) if is_b_ahead else (pair.a, pair.b)
    about = {"ahead": ahead, "behind": behind, "metric": name, "gap": points(abs(found.delta), metric)}
    if found.verdict == "unclear":
        return t("why.unclear", **about)
    part = pair.causes[0]
    fewer, more = (part.b, part.a) if is_b_ahead else (part.a, part.b)
    back = points(abs(part.delta) - abs(found.delta), metric)
    return t(
        "why.ahead",
        **about,
        did=t(f"did.{part.cause}", count=count(more), total=count(pair.samples)),
        fewer=count(fewer),
        rest=t("why.won_back", back=back) if float(back) > 0 else "",
        part=points(abs(part.delta), metric),
    )


def slice_sentence(pair: Comparison, t: Strings) -> str:
    """Names the slice that carries far more of a real gap than its size would, if there is one."""
    if pair.verdict not in ("better", "worse") or not pair.slices:
        return ""
    top, found = pair.slices[0], pair.differences[0]
    if (share := top.part / found.delta) < top.samples / pair.samples + 0.15:
        return ""
    return t(
        "why.slice" if share < 0.995 else "why.whole_gap",
        slice=f"{t.term('attribute', top.attribute)}: {top.value}",
        size=f"{top.samples / pair.samples:.0%}",
        share=f"{share:.0%}",
    )


def cost_columns(costs: Sequence[Cost | None]) -> list[str]:
    """Names the fields of `Cost` that are known for some of the runs."""
    names = "latency", "prompt_tokens", "output_tokens", "money_per_1000", "cut_off", "looping", "refused"
    return [name for name in names if any(getattr(cost, name, None) is not None for cost in costs)]


def cost_text(cost: Cost | None, name: str) -> str:
    if cost is None or (value := getattr(cost, name)) is None:
        return MISSING
    if name == "latency":
        return seconds(value)
    if name in ("cut_off", "looping", "refused"):
        return "0%" if not value else "<0.1%" if value < 0.001 else f"{value:.1%}"
    decimals = (3 if value < 1 else 2) if name == "money_per_1000" else 0
    return f"{'≥' if cost.at_least else ''}{value:,.{decimals}f}"
