"""Works out from a DVI file where each token's pixels would lie in the official evaluator's image.

Nothing is drawn. A glyph's advance comes from TeX's TFM files, and its outline's bounds from the fonts' AFM
files. Knuth's DVItype describes the DVI format.
"""

import re
import struct
from collections.abc import Collection, Mapping, Sequence
from math import floor
from pathlib import Path
from typing import NamedTuple

from ocrlab.scoring.pages.cdm.tex import BrokenTexError, find

_AFM_GLYPH = re.compile(rb"^C (\d+) ;.*\bB (\S+) (\S+) (\S+) (\S+) ;", re.MULTILINE)

_SET1, _SET_RULE, _PUT_RULE, _EOP, _PUSH, _POP = 128, 132, 137, 140, 141, 142
_RIGHT1, _W0, _X0, _DOWN1, _Y0, _Z0, _FONT0, _FONT1 = 143, 147, 152, 157, 161, 166, 171, 235
_SPECIAL1, _DEFINE1 = 239, 243
# Each move has a register (0 for none), the size of its argument, and whether it is vertical.
_MOVES = {
    **{_RIGHT1 + size - 1: (0, size, False) for size in range(1, 5)},
    **{_DOWN1 + size - 1: (0, size, True) for size in range(1, 5)},
    **{first + size: (first, size, first > _DOWN1) for first in (_W0, _X0, _Y0, _Z0) for size in range(5)},
}

TokenBox = tuple[int, int, int, int]

PIXELS_PER_POINT = 200 / 72.27
_SCALE = PIXELS_PER_POINT / 2**16
_MARGIN = 8
_GLYPH_INSET = 0.125  # how far an outline must reach into a pixel, measured on the official boxes


class Glyph(NamedTuple):
    """These are a glyph's advance and the edges of its ink, in units of the font's size, with y upwards."""

    advance: float
    left: float
    bottom: float
    right: float
    top: float


FontMetrics = dict[int, Glyph]

_loaded: dict[str, FontMetrics] = {}


def load_fonts(names: Collection[str]) -> dict[str, FontMetrics]:
    if new := [name for name in names if name not in _loaded]:
        files = find(f"{name}.{kind}" for name in new for kind in ("tfm", "afm"))
        for name in new:
            if f"{name}.tfm" not in files:
                raise BrokenTexError(f"{name}.tfm is missing")
            _loaded[name] = _read(files[f"{name}.tfm"], files.get(f"{name}.afm"))
    return {name: _loaded[name] for name in names}


def _read(tfm: Path, afm: Path | None) -> FontMetrics:
    """Read a font's metrics. The glyphs of a font with no AFM file are taken to fill their TeX boxes."""
    font = _read_tfm(tfm.read_bytes())
    for code, *ink in _AFM_GLYPH.findall(afm.read_bytes()) if afm else ():
        if glyph := font.get(int(code)):
            font[int(code)] = Glyph(glyph.advance, *(float(edge) / 1000 for edge in ink))
    return font


def _read_tfm(data: bytes) -> FontMetrics:
    header, first, last, widths, heights, depths = struct.unpack_from(">6H", data, 2)
    start = 24 + 4 * header
    end = start + 4 * (last - first + 1)
    sizes = [word / 2**20 for word in struct.unpack_from(f">{widths + heights + depths}i", data, end)]
    font = {}
    for code, (width, vertical) in enumerate(struct.iter_unpack("BBxx", data[start:end]), first):
        height, depth = sizes[widths + vertical // 16], sizes[widths + heights + vertical % 16]
        font[code] = Glyph(sizes[width], 0, -depth, sizes[width], height)
    return font


class InkMark(NamedTuple):
    """A mark is a glyph's ink or a rule: an origin, and edges from there, in scaled points, y downwards."""

    colour: str
    x: float
    y: float
    left: float
    top: float
    right: float
    bottom: float
    is_rule: bool


def read_pages(data: bytes) -> dict[int, list[InkMark]]:
    r"""Return the marks of each page, under the value that `\count1` had there."""
    if not data:
        return {}
    post = _number(data, len(data.rstrip(b"\xdf")) - 5, 4)
    fonts = _fonts(data, post + 29)
    pages: dict[int, list[InkMark]] = {}
    page = _number(data, post + 1, 4)
    while page >= 0:  # Each page points to the one before it.
        pages.setdefault(_number(data, page + 5, 4), []).extend(_read_page(data, page + 45, fonts))
        page = _number(data, page + 41, 4)
    return pages


def _number(data: bytes, at: int, size: int, signed: bool = True) -> int:
    return int.from_bytes(data[at : at + size], signed=signed)


def _fonts(data: bytes, at: int) -> dict[int, tuple[FontMetrics, int]]:
    defined = {}
    while _DEFINE1 <= data[at] < _DEFINE1 + 4:
        number, scale, name, at = _definition(data, at)
        defined[number] = name, scale
    loaded = load_fonts({name for name, _ in defined.values()})
    return {number: (loaded[name], scale) for number, (name, scale) in defined.items()}


def _definition(data: bytes, at: int) -> tuple[int, int, str, int]:
    """Return a font's number, size and name, and the offset at which its definition ends."""
    size = data[at] - _DEFINE1 + 1
    number = _number(data, at + 1, size, signed=False)
    at += 1 + size
    end = at + 14 + data[at + 12] + data[at + 13]
    return number, _number(data, at + 4, 4), data[at + 14 : end].decode("latin-1"), end


def _read_page(data: bytes, at: int, fonts: dict[int, tuple[FontMetrics, int]]) -> list[InkMark]:
    marks: list[InkMark] = []
    colours = [""]
    x = y = 0.0
    registers: dict[int, int] = {}
    stack = []
    font: FontMetrics = {}
    scale = 0
    while (code := data[at]) != _EOP:
        at += 1
        if code <= _SET1:
            if code == _SET1:
                code, at = data[at], at + 1
            advance, left, bottom, right, top = font[code]
            if left < right:
                edges = left * scale, -top * scale, right * scale, -bottom * scale
                marks.append(InkMark(colours[-1], x, y, *edges, False))
            x += advance * scale
        elif code in _MOVES:
            register, size, vertical = _MOVES[code]
            if size:
                registers[register], at = _number(data, at, size), at + size
            x, y = (x, y + registers[register]) if vertical else (x + registers[register], y)
        elif code == _PUSH:
            stack.append((x, y, registers.copy()))
        elif code == _POP:
            x, y, registers = stack.pop()
        elif code in (_SET_RULE, _PUT_RULE):
            height, width, at = _number(data, at, 4), _number(data, at + 4, 4), at + 8
            if height > 0 and width > 0:
                marks.append(InkMark(colours[-1], x, y, 0, -height, width, 0, True))
            x += width if code == _SET_RULE else 0
        elif code < _FONT1:
            font, scale = fonts[code - _FONT0]
        elif code < _SPECIAL1:
            size = code - _FONT1 + 1
            (font, scale), at = fonts[_number(data, at, size, signed=False)], at + size
        elif code < _DEFINE1:
            start = at + code - _SPECIAL1 + 1
            at = start + _number(data, at, start - at, signed=False)
            action, _, colour = data[start:at].decode("latin-1").partition(" ")
            if action == "push":
                colours.append(colour)
            elif action == "pop" and len(colours) > 1:
                colours.pop()
        else:
            at = _definition(data, at - 1)[-1]
    return marks


class Drawing(NamedTuple):
    """A drawing has the tokens that left ink, their (left, top, right, bottom), and the image's size."""

    tokens: Sequence[str] = ()
    boxes: Sequence[TokenBox] = ()
    size: tuple[int, int] = (0, 0)


def locate(tokens: Mapping[str, str], marks: Sequence[InkMark], paper: tuple[float, float]) -> Drawing:
    """Return the drawing that the marks make, cropped as the official image is.

    `tokens` maps a colour to its token. `paper` is in points, and ink beyond it is lost.
    """
    width, height = (side * PIXELS_PER_POINT for side in paper)
    ink: dict[str, TokenBox] = {}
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


def _pixels(mark: InkMark, page_margin: float) -> TokenBox:
    """Return the first and last pixel in each direction, as Ghostscript would ink them."""
    x, y, inset = mark.x * _SCALE + page_margin, mark.y * _SCALE, 0.0
    if not mark.is_rule:  # A glyph is drawn once, and copied to the nearest whole pixel.
        x, y, inset = round(x), round(y), _GLYPH_INSET
    left, top = floor(x + mark.left * _SCALE + inset), floor(y + mark.top * _SCALE + inset)
    right, bottom = floor(x + mark.right * _SCALE - inset), floor(y + mark.bottom * _SCALE - inset)
    return left, top, max(left, right), max(top, bottom)


def _span(boxes: Sequence[TokenBox]) -> TokenBox:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)
