"""Where each token's pixels would lie in the official evaluator's cropped image."""

from collections.abc import Mapping, Sequence
from math import floor
from typing import NamedTuple

from ocrlab.scoring.pages.cdm.dvi import Mark

Box = tuple[int, int, int, int]

PIXELS_PER_POINT = 200 / 72.27
_SCALE = PIXELS_PER_POINT / 2**16
_MARGIN = 8
_GLYPH_INSET = 0.125  # how far an outline must reach into a pixel, measured on the official boxes


class Drawing(NamedTuple):
    """The tokens that left ink, their boxes (left, top, right, bottom), and the image's width and height."""

    tokens: Sequence[str] = ()
    boxes: Sequence[Box] = ()
    size: tuple[int, int] = (0, 0)


def locate(tokens: Mapping[str, str], marks: Sequence[Mark], paper: tuple[float, float]) -> Drawing:
    """`tokens` are by colour; `paper` is in points, and ink beyond it is lost."""
    width, height = (side * PIXELS_PER_POINT for side in paper)
    ink: dict[str, Box] = {}
    for mark in marks:
        box = _pixels(mark, width / 100)
        if box[2] >= 0 and box[0] < width and box[1] < height:
            ink[mark.colour] = _span([box, ink[mark.colour]]) if mark.colour in ink else box
    if not ink:
        return Drawing()
    left, top, right, bottom = _span(list(ink.values()))
    x, y = max(left - _MARGIN, 0), top - _MARGIN
    visible = [colour for colour in tokens if colour in ink]
    boxes = [(a - x - 1, b - y - 1, c - x + 1, d - y + 1) for a, b, c, d in map(ink.__getitem__, visible)]
    return Drawing([tokens[colour] for colour in visible], boxes, (right + _MARGIN - x, bottom + _MARGIN - y))


def _pixels(mark: Mark, page_margin: float) -> Box:
    """The first and last pixel in each direction, as Ghostscript would ink them."""
    x, y, inset = mark.x * _SCALE + page_margin, mark.y * _SCALE, 0.0
    if not mark.is_rule:  # A glyph is drawn once, and copied to the nearest whole pixel.
        x, y, inset = round(x), round(y), _GLYPH_INSET
    left, top = floor(x + mark.left * _SCALE + inset), floor(y + mark.top * _SCALE + inset)
    right, bottom = floor(x + mark.right * _SCALE - inset), floor(y + mark.bottom * _SCALE - inset)
    return left, top, max(left, right), max(top, bottom)


def _span(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)
