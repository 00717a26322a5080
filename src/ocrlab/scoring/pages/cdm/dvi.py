"""The ink in a DVI file, read without drawing it. The format is described in Knuth's DVItype."""

from typing import NamedTuple

from ocrlab.scoring.pages.cdm.fonts import Font, load_fonts

_SET1, _SET_RULE, _PUT_RULE, _EOP, _PUSH, _POP = 128, 132, 137, 140, 141, 142
_RIGHT1, _W0, _X0, _DOWN1, _Y0, _Z0, _FONT0, _FONT1 = 143, 147, 152, 157, 161, 166, 171, 235
_SPECIAL1, _DEFINE1 = 239, 243
# For each move: its register (0 for none), the size of its argument, and whether it is vertical.
_MOVES = {
    **{_RIGHT1 + size - 1: (0, size, False) for size in range(1, 5)},
    **{_DOWN1 + size - 1: (0, size, True) for size in range(1, 5)},
    **{first + size: (first, size, first > _DOWN1) for first in (_W0, _X0, _Y0, _Z0) for size in range(5)},
}


class Mark(NamedTuple):
    """A glyph's ink or a rule: its origin, and its edges from there. In scaled points, with y downwards."""

    colour: str
    x: float
    y: float
    left: float
    top: float
    right: float
    bottom: float
    is_rule: bool


def read_pages(data: bytes) -> dict[int, list[Mark]]:
    """The marks by the value of `\\count1` on their page."""
    if not data:
        return {}
    post = _number(data, len(data.rstrip(b"\xdf")) - 5, 4)
    fonts = _fonts(data, post + 29)
    pages: dict[int, list[Mark]] = {}
    page = _number(data, post + 1, 4)
    while page >= 0:  # Each page points to the one before it.
        pages.setdefault(_number(data, page + 5, 4), []).extend(_read_page(data, page + 45, fonts))
        page = _number(data, page + 41, 4)
    return pages


def _number(data: bytes, at: int, size: int, signed: bool = True) -> int:
    return int.from_bytes(data[at : at + size], signed=signed)


def _fonts(data: bytes, at: int) -> dict[int, tuple[Font, int]]:
    defined = {}
    while _DEFINE1 <= data[at] < _DEFINE1 + 4:
        number, scale, name, at = _definition(data, at)
        defined[number] = name, scale
    loaded = load_fonts({name for name, _ in defined.values()})
    return {number: (loaded[name], scale) for number, (name, scale) in defined.items()}


def _definition(data: bytes, at: int) -> tuple[int, int, str, int]:
    """A font's number, size and name, and where its definition ends."""
    size = data[at] - _DEFINE1 + 1
    number = _number(data, at + 1, size, signed=False)
    at += 1 + size
    end = at + 14 + data[at + 12] + data[at + 13]
    return number, _number(data, at + 4, 4), data[at + 14 : end].decode("latin-1"), end


def _read_page(data: bytes, at: int, fonts: dict[int, tuple[Font, int]]) -> list[Mark]:
    marks: list[Mark] = []
    colours = [""]
    x = y = 0.0
    registers: dict[int, int] = {}
    stack = []
    font: Font = {}
    scale = 0
    while (code := data[at]) != _EOP:
        at += 1
        if code <= _SET1:
            if code == _SET1:
                code, at = data[at], at + 1
            advance, left, bottom, right, top = font[code]
            if left < right:
                edges = left * scale, -top * scale, right * scale, -bottom * scale
                marks.append(Mark(colours[-1], x, y, *edges, False))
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
                marks.append(Mark(colours[-1], x, y, 0, -height, width, 0, True))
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
