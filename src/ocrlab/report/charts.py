"""pygal draws these charts as inline SVG, and assets/charts.css styles them. They know nothing of OCR."""

from collections.abc import Sequence
from math import ceil, floor, log10
from statistics import median_low
from typing import Any, NamedTuple
from unicodedata import east_asian_width

import pygal
from lxml import etree
from markupsafe import Markup
from pygal.style import Style

FONT = 12
PLOT_WIDTH = 330
ROW_HEIGHT = 26
AXIS_HEIGHT = 66
_LONGEST_LABEL = 40
_OUTLIER = 8  # times the median
_SETTINGS = {
    "css": [],
    "js": [],
    "no_prefix": True,  # else each chart gets a random id
    "show_legend": False,
    "truncate_label": -1,
    "margin": 6,
    "margin_right": 18,
    "spacing": 6,
    "style": Style(label_font_size=FONT, value_font_size=FONT, title_font_size=FONT),
}


def settings(rows: Sequence[str] = (), **more: object) -> dict[str, Any]:
    """Returns pygal's settings for a chart with these labels down its left side."""
    # pygal takes every character to be 0.6 em wide.
    guessed = max(map(len, rows), default=0) * FONT * 0.6
    needed = max(map(text_width, rows), default=0)
    size = {
        "width": PLOT_WIDTH + max(needed, 70),
        "height": AXIS_HEIGHT + ROW_HEIGHT * len(rows),
        "margin_left": 6 + max(needed - guessed, 0),
    }
    return _SETTINGS | size | more


def fit(label: str) -> str:
    """Shortens a label for a chart, and drops the characters that XML forbids."""
    label = printable(label)
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[: half - 1]}…{label[-half:]}"


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def text_width(text: str) -> float:
    return FONT * sum(1 if east_asian_width(character) in "WF" else 0.58 for character in text)


def ticks(low: float, high: float) -> list[dict[str, Any]]:
    """Returns up to six round values that span the range."""
    if high - low < 1e-9:
        high = low + 1
    power = 10 ** floor(log10((high - low) / 4))
    step = next(power * size for size in (1, 2, 2.5, 5, 10) if (high - low) / (power * size) <= 5)
    values = [place * step for place in range(floor(low / step + 1e-9), ceil(high / step - 1e-9) + 1)]
    return [{"value": value, "label": f"{value:g}".replace("-", "−")} for value in values]


def log_ticks(low: float, high: float) -> list[dict[str, Any]]:
    """Returns powers of ten, placed at their logarithms."""
    powers = range(floor(log10(low)), ceil(log10(high)) + 1)
    return [{"value": power, "label": f"{10.0**power:g}"} for power in powers]


def edge_of(values: Sequence[float], least: float) -> float:
    """Returns how far from zero an axis need reach. Values far beyond the usual one stand at that edge."""
    sizes = [abs(value) for value in values]
    usual = [size for size in sizes if size <= max(_OUTLIER * median_low(sizes), least)]
    return max(sizes) if len(usual) == len(sizes) else max(1.3 * max(usual), 1)


def span(marks: Sequence[dict[str, Any]]) -> tuple[float, float]:
    return marks[0]["value"], marks[-1]["value"]


def inline(tree: Any, kind: str, description: str) -> Markup:
    """Returns the drawing alone, without pygal's script, styles, tooltip data and dated comment."""
    etree.strip_elements(tree, etree.Comment, "defs", "desc")
    for unwanted in tree.xpath(
        "title | .//g[contains(@class, 'guides')]/title | .//g[contains(@class, 'tooltip')]"
    ):
        unwanted.getparent().remove(unwanted)
    width = float(tree.get("viewBox").split()[2])
    del tree.attrib["id"]
    tree.attrib.update(
        {
            "class": f"chart {kind}",
            "role": "img",
            "aria-label": printable(description),
            "style": f"--width: {width:.0f}px",
        }
    )
    etree.cleanup_namespaces(tree)
    return Markup(etree.tostring(tree, encoding="unicode"))


class Estimate(NamedTuple):
    label: str
    value: float
    low: float
    high: float
    tone: str = "plain"  # a class of charts.css


def error_bars(estimates: Sequence[Estimate], axis: str) -> Markup:
    """Draws a forest plot: differences with their error bars, one to a row."""
    edge = edge_of([max(-one.low, one.high) for one in estimates], 100)

    def held(value: float) -> float:
        return max(min(value, edge), -edge)

    ends = [0, *(held(end) for estimate in estimates for end in (estimate.low, estimate.high))]
    marks = ticks(min(ends), max(ends))
    labels = [
        fit(one.label if max(-one.low, one.high) <= edge else f"{one.label} ({one.value:+,.0f} ⇢)")
        for one in estimates
    ]
    chart = pygal.XY(
        **settings(labels, x_title=axis, xrange=span(marks), range=(0.5, len(labels) + 0.5)),
        x_labels=marks,
        y_labels=[{"value": len(labels) - place, "label": label} for place, label in enumerate(labels)],
    )
    tips = []
    for place, estimate in enumerate(estimates):
        row = len(labels) - place
        tips.append(f"{estimate.label}: {estimate.value:.2f} ({estimate.low:.2f} – {estimate.high:.2f})")
        dot = {
            "value": (held(estimate.value), row),
            "tooltip": printable(tips[-1]),
            "node": {"class": estimate.tone},
        }
        caps = [
            (held(end), row + rise) for end in (estimate.low, estimate.high) for rise in (0, 0.2, -0.2, 0)
        ]
        chart.add("", caps, show_dots=False)
        chart.add("", [dot], dots_size=4, stroke=False)
    return inline(chart.render_tree(), "forest", "; ".join([axis, *tips]))


_HEIGHT = 300  # any lower, and pygal breaks the title of the y axis
_LOG_RATIO = 30  # values further apart than this would crowd into one corner of a linear axis
_GAP = 9

_LabelArea = tuple[float, float, float, float]  # left, top, right, bottom


class Point(NamedTuple):
    label: str
    x: float
    y: float


def scatter(points: Sequence[Point], x_axis: str, y_axis: str, extent: Sequence[Point] = ()) -> Markup:
    """Draws named points. The axes also span those of `extent`, so that charts can share them."""
    _, xs, ys = zip(*points, *extent, strict=True)
    logarithmic = 0 < min(xs) * _LOG_RATIO < max(xs)
    x_marks = log_ticks(min(xs), max(xs)) if logarithmic else ticks(0, max(xs))
    y_marks = ticks(min(ys) if max(ys) - min(ys) > 1 else 0, max(ys))
    bottom, top = span(y_marks)
    room = (top - bottom) * 0.08  # for the labels of points on an edge
    chart = pygal.XY(
        **settings(height=_HEIGHT, margin_top=12, xrange=span(x_marks), range=(bottom - room, top + room)),
        x_title=x_axis,
        y_title=y_axis,
        x_labels=x_marks,
        y_labels=y_marks,
    )
    tips = [printable(f"{point.label}: {point.x:.2f}, {point.y:.2f}") for point in points]
    dots = [
        {
            "value": (log10(point.x) if logarithmic else point.x, point.y),
            "tooltip": tip,
            "node": {"class": "plain"},
        }
        for point, tip in zip(points, tips, strict=True)
    ]
    chart.add("", dots, dots_size=5, stroke=False)
    tree = chart.render_tree()
    _name_dots(tree, [fit(point.label) for point in points])
    return inline(tree, "scatter", "; ".join([f"{x_axis}, {y_axis}", *tips]))


def _name_dots(tree: Any, labels: Sequence[str]) -> None:
    """Puts each label in the nearest free place, as pygal would print them over one another."""
    area = tree.find(".//g[@class='plot']/rect")
    width, height = float(area.get("width")), float(area.get("height"))
    dots = [(dot, float(dot.get("cx")), float(dot.get("cy"))) for dot in tree.iter("circle")]
    taken: list[_LabelArea] = [(x - 5, y - 5, x + 5, y + 5) for _, x, y in dots]
    for (dot, x, y), label in sorted(zip(dots, labels, strict=True), key=lambda pair: pair[0][2]):
        size = text_width(label)
        places = [
            (left, y + shift - FONT / 2, left + size, y + shift + FONT / 2)
            for step in range(len(dots) * 4)
            for shift in (step * 5, -step * 5)
            for left in (x + _GAP + step / 2, x - _GAP - step / 2 - size)
        ]
        inside = [
            box
            for box in places
            if box[0] >= 0 and box[1] >= -8 and box[2] <= width + 14 and box[3] <= height
        ]
        box = next((box for box in inside if not any(_overlap(box, other) for other in taken)), places[0])
        taken.append(box)
        on_right, middle = box[0] > x, box[1] + FONT / 2
        edge = box[0] if on_right else box[2]
        place = {
            "x": f"{edge:.1f}",
            "y": f"{middle + FONT / 3:.1f}",
            "text-anchor": "start" if on_right else "end",
        }
        etree.SubElement(dot.getparent(), "text", place).text = label
        if abs(middle - y) > 1:
            line = {
                "class": "leader",
                "d": f"M{x:.1f} {y:.1f}L{edge + (-2 if on_right else 2):.1f} {middle:.1f}",
            }
            dot.addprevious(etree.Element("path", line))


def _overlap(one: _LabelArea, other: _LabelArea) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] + 1 and other[1] < one[3] + 1
