"""Values with error bars, one to a row. With a line at zero it is a forest plot."""

from collections.abc import Sequence
from typing import NamedTuple

import pygal
from markupsafe import Markup

from ocrlab.report.charts.svg import fit, inline, printable, settings, span, ticks


class Estimate(NamedTuple):
    label: str
    value: float
    low: float
    high: float
    tone: str = "plain"  # a class of charts.css


def error_bars(
    estimates: Sequence[Estimate], axis: str, *, from_zero: bool = False, narrow: bool = False
) -> Markup:
    ends = [end for estimate in estimates for end in (estimate.low, estimate.high)] + [0] * from_zero
    marks = ticks(min(ends), max(ends))
    labels = [fit(estimate.label) for estimate in estimates]
    chart = pygal.XY(
        **settings(labels, narrow=narrow, x_title=axis, xrange=span(marks), range=(0.5, len(labels) + 0.5)),
        x_labels=marks,
        y_labels=[{"value": len(labels) - place, "label": label} for place, label in enumerate(labels)],
    )
    tips = []
    for place, estimate in enumerate(estimates):
        row = len(labels) - place
        tips.append(f"{estimate.label}: {estimate.value:.2f} ({estimate.low:.2f} – {estimate.high:.2f})")
        dot = {
            "value": (estimate.value, row),
            "tooltip": printable(tips[-1]),
            "node": {"class": estimate.tone},
        }
        caps = [(end, row + rise) for end in (estimate.low, estimate.high) for rise in (0, 0.2, -0.2, 0)]
        chart.add("", caps, show_dots=False)
        chart.add("", [dot], dots_size=4, stroke=False)
    return inline(chart.render_tree(), "forest" if from_zero else "intervals", "; ".join([axis, *tips]))
