"""Rows of coloured cells: stacked bars, and heat maps, whose cells all have one width."""

from collections.abc import Mapping, Sequence
from typing import Any

import pygal
from markupsafe import Markup

from ocrlab.report.charts.svg import (
    FONT,
    PLOT_WIDTH,
    ROW_HEIGHT,
    fit,
    inline,
    printable,
    settings,
    span,
    text_width,
    ticks,
)

_CELL_WIDTH = 36
_PALEST, _DARKEST = (247, 251, 255), (84, 160, 214)  # one hue, and light enough to read black on


def stacked_bars(rows: Sequence[str], parts: Mapping[str, Sequence[float]], axis: str, form: str) -> Markup:
    """`parts` holds a value for each row, and takes the colours of charts.css in its order."""
    labels = [fit(row) for row in rows]
    top = max(map(sum, zip(*parts.values(), strict=True)))
    marks = ticks(0, max(top, 4))
    chart = pygal.HorizontalStackedBar(
        **settings(labels, x_title=axis, range=span(marks), print_values=True),
        x_labels=labels[::-1],
        y_labels=marks,
    )
    tips = []
    for place, (part, values) in enumerate(parts.items()):
        cells = []
        for row, value in zip(rows, values, strict=True):
            text = format(value, form)
            tips.append(f"{row}, {part}: {text}")
            fits = value / span(marks)[1] * (PLOT_WIDTH - 40) > text_width(text)
            cells.append(_cell(value or None, text if fits else "", tips[-1], f"var(--part-{place})"))
        chart.add("", cells[::-1])
    return inline(chart.render_tree(), "bars", "; ".join([axis, *tips]))


def heat_map(
    rows: Sequence[str], columns: Mapping[str, Sequence[float | None]], worst: float, best: float
) -> Markup:
    """`columns` holds a value for each row. The better it is, the darker."""
    labels, heads = [fit(row) for row in rows], [fit(column) for column in columns]
    left, slant = max(map(text_width, labels)), max(map(text_width, heads)) * 0.7
    turned = slant / 0.7 > PLOT_WIDTH / len(heads) - 12
    width = left + 30 + max(PLOT_WIDTH - 60, _CELL_WIDTH * len(heads)) + slant * turned
    chart = pygal.HorizontalStackedBar(
        **settings(labels, width=width, height=ROW_HEIGHT * len(rows) + 24 + (slant if turned else FONT)),
        range=(0, len(heads)),
        print_values=True,
        x_label_rotation=45 * turned,
        x_labels=labels[::-1],
        y_labels=[{"value": place + 0.5, "label": head} for place, head in enumerate(heads)],
    )
    tips = []
    for column, values in columns.items():
        cells = []
        for row, value in zip(rows, values, strict=True):
            text = "—" if value is None else f"{value:.{0 if value >= 99.95 else 1}f}"
            depth = 0 if value is None else 0.5 if best == worst else (value - worst) / (best - worst)
            tips.append(f"{column}, {row}: {text}")
            cells.append(_cell(1, text, tips[-1], _shade(depth)))
        chart.add("", cells[::-1])
    return inline(chart.render_tree(), "heat turned" if turned else "heat", "; ".join(tips))


def _cell(size: float | None, text: str, tip: str, colour: str) -> dict[str, Any]:
    return {"value": size, "formatter": lambda value: text, "tooltip": printable(tip), "color": colour}


def _shade(depth: float) -> str:
    mixed = (round(pale + (dark - pale) * depth) for pale, dark in zip(_PALEST, _DARKEST, strict=True))
    return "#" + bytes(mixed).hex()
