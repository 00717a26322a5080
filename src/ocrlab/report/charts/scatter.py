"""One figure against another, with each point named where it lies."""

from collections.abc import Sequence
from math import log10
from typing import Any, NamedTuple

import pygal
from lxml import etree
from markupsafe import Markup

from ocrlab.report.charts.svg import (
    FONT,
    fit,
    inline,
    log_ticks,
    printable,
    settings,
    span,
    text_width,
    ticks,
)

_HEIGHT = 300  # any lower, and pygal breaks the title of the y axis
_LOG_RATIO = 30  # values further apart than this would crowd into one corner of a linear axis
_GAP = 9

Box = tuple[float, float, float, float]  # left, top, right, bottom


class Point(NamedTuple):
    label: str
    x: float
    y: float


def scatter(points: Sequence[Point], x_axis: str, y_axis: str, extent: Sequence[Point] = ()) -> Markup:
    """The axes also span the points of `extent`, so that several charts can share them."""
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
    """pygal prints labels over one another. Each takes the nearest free place, with a line if that is far."""
    area = tree.find(".//g[@class='plot']/rect")
    width, height = float(area.get("width")), float(area.get("height"))
    dots = [(dot, float(dot.get("cx")), float(dot.get("cy"))) for dot in tree.iter("circle")]
    taken: list[Box] = [(x - 5, y - 5, x + 5, y + 5) for _, x, y in dots]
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


def _overlap(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] + 1 and other[1] < one[3] + 1
