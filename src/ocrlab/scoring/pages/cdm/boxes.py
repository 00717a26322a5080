"""Where each token's pixels would lie in the official evaluator's cropped image."""

from collections.abc import Mapping, Sequence
from math import floor
from typing import NamedTuple

from ocrlab.scoring.pages.cdm.dvi import Mark

Box = tuple[int, int, int, int]

PIXELS_PER_POINT = 200 / 72.27
_SCALE = PIXELS_PER_POINT / 2**16
_MARGIN = 8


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
    """The first and last pixel in each direction. A rule inks each that it touches, a glyph about half."""
    inset = 0 if mark.is_rule else 0.5
    left, top = floor(mark.left * _SCALE + page_margin + inset), floor(mark.top * _SCALE + inset)
    right, bottom = floor(mark.right * _SCALE + page_margin), floor(mark.bottom * _SCALE)
    return left, top, max(left, right), max(top, bottom)


def _span(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)
