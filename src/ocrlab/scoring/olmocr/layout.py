"""Places the glyphs of KaTeX's HTML where Chromium puts them for the official scorer.

That scorer loads KaTeX's style sheet without its fonts, so all is set in Times. Lengths in styles are in em,
positions are in pixels, and y grows downwards.
"""

import re
from dataclasses import dataclass, field
from functools import cache, lru_cache
from html import unescape
from pathlib import Path
from typing import NamedTuple

from ocrlab.scoring.olmocr.glyphs import Glyph

INVISIBLE = re.compile(r"[\s\u200a-\u200d\u2060\ufeff]+")
_FONT_SIZE = 29.04
_SIZES = (0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.44, 1.728, 2.074, 2.488)
_ASCENT, _DESCENT = 0.891, 0.216  # of Times
_LINE_HEIGHT, _LINE_DEPTH = 0.9375, 0.2625
_UNITS_PER_EM = 2048

_ITALIC = {"mathnormal", "mathit", "textit", "boldsymbol"}
_UPRIGHT = {"mathrm", "mainrm"}
_BOLD = {"mathbf", "textbf", "boldsymbol"}
# The share of the spare room that goes to the left of a stacked child.
_ALIGNMENTS = {"msupsub": 0.0, "col-align-l": 0.0, "svg-align": 0.0, "col-align-r": 1.0} | dict.fromkeys(
    ("mfrac", "op-limits", "accent", "col-align-c", "x-arrow", "mover", "munder"), 0.5
)
# These have no width. The value is the share of their content that hangs out to the left.
_OVERHANGS = {"rlap": 0.0, "thinbox": 0.0, "accent-body": 0.0, "clap": 0.5, "llap": 1.0}
_CLASS_STYLES = {
    "nulldelimiter": {"width": 0.12},
    "root": {"margin-left": 0.2778, "margin-right": -0.5556},
    "x-arrow-pad": {"padding-left": 0.5, "padding-right": 0.5},
    "boxpad": {"padding-left": 0.3, "padding-right": 0.3},
    "cancel-pad": {"padding-left": 0.2, "padding-right": 0.2},
    "cancel-lap": {"margin-left": -0.2, "margin-right": -0.2},
}
_TOKEN = re.compile(r"<span([^>]*)>|(</span>)|([^<]+)|(<svg.*?</svg>|<[^>]*>)", re.DOTALL)
_CLASSES = re.compile(r'class="([^"]*)"')
_LENGTH = re.compile(r'[";]([a-z-]+):(-?[\d.]+)em(?=;)')
_RESIZE = re.compile(r"reset-size(\d+) size(\d+)")


class _Style(NamedTuple):
    classes: frozenset[str]
    lengths: dict[str, float]
    scale: float
    italic: bool | None  # None: inherited
    bold: bool
    alignment: float | None
    overhang: float | None


@dataclass(slots=True)
class _Span:
    style: _Style
    children: list["_Span | str"] = field(default_factory=list)  # an empty string is a drawing

    @property
    def spans(self) -> list["_Span"]:
        return [child for child in self.children if isinstance(child, _Span)]

    def length_of(self, child_class: str, name: str) -> float:
        child = next((it for it in self.spans if child_class in it.style.classes), None)
        return child.style.lengths.get(name, 0) if child else 0


class _Inherited(NamedTuple):
    size: float = _FONT_SIZE
    italic: bool = False
    bold: bool = False
    alignment: float = 0.5


def lay_out(html: str) -> list[Glyph]:
    """Returns the glyphs of a `katex-html` span, in the document's order."""
    glyphs: list[Glyph] = []
    lines: list[list[_Span]] = [[]]
    tags: list[_Span] = []
    gaps = [0.0]
    for span in _parse(html).spans:
        if "newline" in span.style.classes:
            lines.append([])
            gaps.append(span.style.lengths.get("margin-top", 0))
        else:
            (tags if "tag" in span.style.classes else lines[-1]).append(span)
    baseline = depth = widest = 0.0
    for line, gap in zip(lines, gaps, strict=True):
        struts = [(it.length_of("strut", "height"), -it.length_of("strut", "vertical-align")) for it in line]
        height = max([_LINE_HEIGHT, *(whole - below for whole, below in struts)])
        baseline += (depth + gap + height) * _FONT_SIZE
        depth = max([_LINE_DEPTH, *(below for _, below in struts)])
        first, width = len(glyphs), 0.0
        for span in line:
            width += _place(span, width, baseline, _Inherited(), glyphs)
        _shift(glyphs[first:], -width / 2)
        widest = max(widest, width)
    for tag in tags:
        first = len(glyphs)
        width = _place(tag, widest / 2, baseline, _Inherited(), glyphs)
        _shift(glyphs[first:], -width)
    return glyphs


def _parse(html: str) -> _Span:
    top = _Span(_style(""))
    stack = [top]
    for attributes, closing, text, drawing in _TOKEN.findall(html):
        if closing:
            if stack.pop() is top:
                break
        elif text or drawing:
            stack[-1].children.append(unescape(text))
        else:
            stack[-1].children.append(span := _Span(_style(attributes)))
            stack.append(span)
    return top.spans[0]


@lru_cache(maxsize=4096)
def _style(attributes: str) -> _Style:
    names = found[1].split() if (found := _CLASSES.search(attributes)) else []
    lengths: dict[str, float] = {}
    for name in names:
        lengths |= _CLASS_STYLES.get(name, {})
    lengths |= {name: float(value) for name, value in _LENGTH.findall(attributes)}
    classes = frozenset(names)
    resize = _RESIZE.search(attributes)
    overhang = next((_OVERHANGS[name] for name in names if name in _OVERHANGS), None)
    return _Style(
        classes,
        lengths,
        scale=_SIZES[int(resize[2]) - 1] / _SIZES[int(resize[1]) - 1] if resize else 1,
        italic=False if classes & _UPRIGHT else True if classes & _ITALIC else None,
        bold=bool(classes & _BOLD),
        alignment=next((_ALIGNMENTS[name] for name in names if name in _ALIGNMENTS), None),
        overhang=None if "accent-full" in classes else overhang,
    )


def _place(span: _Span, x: float, y: float, outer: _Inherited, glyphs: list[Glyph]) -> float:
    """Adds the glyphs of a span whose room starts at x on the baseline y, and returns that room."""
    style, length = span.style, span.style.lengths.get
    if "pstrut" in style.classes or "vlist-s" in style.classes:
        return 0
    size = outer.size * style.scale
    font = _Inherited(
        size,
        outer.italic if style.italic is None else style.italic,
        outer.bold or style.bold,
        outer.alignment if style.alignment is None else style.alignment,
    )
    left = x + (length("margin-left", 0) + length("left", 0)) * size
    start = left + length("padding-left", 0) * size
    y += length("top", 0) * size
    first, width = len(glyphs), 0.0
    if "vlist" in style.classes:
        width = _stack(span, start, y, font, glyphs)
    else:
        for child in span.children:
            if isinstance(child, str):
                width += _text_width(child, font.bold, font.italic) * size
            else:
                width += _place(child, start + width, y, font, glyphs)
    content = width
    if "width" in style.lengths:
        width = length("width", 0) * size
    if "min-width" in style.lengths:
        width = max(width, length("min-width", 0) * size)
    padding = (length("padding-left", 0) + length("padding-right", 0)) * size
    if len(span.children) == 1 and isinstance(text := span.children[0], str):
        text = INVISIBLE.sub("", text)
        centre = y - (round(_ASCENT * size) - round(_DESCENT * size)) / 2
        for place, character in enumerate(text):
            glyphs.append(Glyph(character, left + (width + padding) * (place + 0.5) / len(text), centre))
    if style.overhang is not None:
        _shift(glyphs[first:], -content * style.overhang)
        width = 0
    return width + padding + (length("margin-left", 0) + length("margin-right", 0)) * size


def _stack(vlist: _Span, x: float, y: float, font: _Inherited, glyphs: list[Glyph]) -> float:
    rows = []
    for child in vlist.spans:
        top, strut = child.style.lengths.get("top", 0), child.length_of("pstrut", "height")
        # Chromium counts in 64ths of a pixel. `_place` adds the exact `top` again.
        drop = (int(top * font.size * 64) + int(strut * font.size * 64)) / 64 - top * font.size
        first = len(glyphs)
        width = _place(child, x, y + drop, font, glyphs)
        alignment = font.alignment if child.style.alignment is None else child.style.alignment
        rows.append((glyphs[first:], width, alignment))
    widest = max([0.0, *(width for _, width, _ in rows)])
    for row, width, alignment in rows:
        _shift(row, (widest - width) * alignment)
    return widest


def _shift(glyphs: list[Glyph], distance: float) -> None:
    for glyph in glyphs:
        glyph.x += distance


@lru_cache(maxsize=4096)
def _text_width(text: str, bold: bool, italic: bool) -> float:
    face = _widths(("regular", "italic", "bold", "bolditalic")[2 * bold + italic])
    total = 0.0
    for code in map(ord, text):
        units = face[code] if code in face else _widths("fallback").get(code)
        total += (1 if code > 0x2E80 else 0.6) if units is None else units / _UNITS_PER_EM
    return total


@cache
def _widths(face: str) -> dict[int, int]:
    widths: dict[int, int] = {}
    for line in Path(__file__).with_name("widths.tsv").read_text(encoding="ascii").splitlines():
        if line.startswith(f"{face}\t"):
            _, first, units = line.split("\t")
            widths.update(enumerate(map(int, units.split()), int(first, 16)))
    return widths
