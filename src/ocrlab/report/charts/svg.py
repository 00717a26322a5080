"""What all charts share: pygal's settings, axis ticks, labels that fit, and SVG that is safe to inline."""

from collections.abc import Sequence
from math import ceil, floor, log10
from typing import Any
from unicodedata import east_asian_width

from lxml import etree
from markupsafe import Markup
from pygal.style import Style

FONT = 12
PLOT_WIDTH = 330
ROW_HEIGHT = 26
AXIS_HEIGHT = 66
_LONGEST_LABEL = 40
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


def settings(rows: Sequence[str] = (), *, narrow: bool = False, **more: object) -> dict[str, Any]:
    """For a chart with these labels down its left side."""
    # pygal takes every character to be 0.6 em wide.
    guessed = max(map(len, rows), default=0) * FONT * 0.6
    needed = max(map(text_width, rows), default=0)
    size = {
        "width": PLOT_WIDTH * (0.68 if narrow else 1) + max(needed, 70),
        "height": AXIS_HEIGHT + ROW_HEIGHT * len(rows),
        "margin_left": 6 + max(needed - guessed, 0),
    }
    return _SETTINGS | size | more


def fit(label: str) -> str:
    """Short enough for a chart, and free of characters that XML forbids."""
    label = printable(label)
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[: half - 1]}…{label[-half:]}"


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def text_width(text: str) -> float:
    return FONT * sum(1 if east_asian_width(character) in "WF" else 0.58 for character in text)


def ticks(low: float, high: float) -> list[dict[str, Any]]:
    """Up to six round values that span the range."""
    if high - low < 1e-9:
        high = low + 1
    power = 10 ** floor(log10((high - low) / 4))
    step = next(power * size for size in (1, 2, 2.5, 5, 10) if (high - low) / (power * size) <= 5)
    values = [place * step for place in range(floor(low / step + 1e-9), ceil(high / step - 1e-9) + 1)]
    return [{"value": value, "label": f"{value:g}".replace("-", "−")} for value in values]


def log_ticks(low: float, high: float) -> list[dict[str, Any]]:
    """Powers of ten, placed at their logarithms."""
    powers = range(floor(log10(low)), ceil(log10(high)) + 1)
    return [{"value": power, "label": f"{10.0**power:g}"} for power in powers]


def span(marks: Sequence[dict[str, Any]]) -> tuple[float, float]:
    return marks[0]["value"], marks[-1]["value"]


def inline(tree: Any, kind: str, description: str) -> Markup:
    """The drawing alone: without pygal's script, styles, tooltip data and dated comment."""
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
