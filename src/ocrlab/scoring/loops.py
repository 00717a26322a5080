"""Finds where an answer has plainly become a loop, so that `cut_loops` can end it there.

These rules decide stored answers, so a change to them must change the setting's value in the key.
"""

import re

STEP = 250  # characters between two looks
_SPAN = 2400  # the longest repeated stretch in 546 real pages and labels has 760 characters
_BLANK_SPAN = 24_000  # a blank form repeats itself too, but no page holds this much of it
LOOK_BACK = _BLANK_SPAN
_REPEATS, _COUNTED_REPEATS, _LONGEST_UNIT = 3, 8, 4000
_NUMBER = re.compile(r"[0-9]{1,18}")
_CELL_START = r"<t[dh](?:\s[^<>]{0,200})?>"
_CELL = re.compile(rf"{_CELL_START}|<[a-z]cel>|\|(?!\n)|&(?!nbsp;)")
_EMPTY_CELL = re.compile(
    rf"{_CELL_START}(?:\s|&nbsp;|<br ?/?>|[-—])*</t|<[elux]cel>|\|[ :-]*(?=\|)|&[ ]*(?=&|\\\\)"
)


def loop_end(text: str) -> int | None:
    """Returns how many characters a stream of this text would reach before it is cut; None if it is not."""
    return next((end for end in range(STEP, len(text) + 1, STEP) if loops_at(text, end)), None)


def loops_at(text: str, end: int) -> bool:
    """Tells whether the text up to `end` ends in a loop. It looks back only `LOOK_BACK` characters."""
    tail = text[max(0, end - LOOK_BACK) : end]
    unit = _repeated_unit(tail, _SPAN)
    if unit and _is_blank(unit):
        return bool(_repeated_unit(tail, _BLANK_SPAN))
    return bool(unit)


def _repeated_unit(text: str, span: int) -> str:
    """Returns what the last `span` characters repeat, exactly or with numbers that count on."""
    if len(text) < span:
        return ""
    period = _period(text[-_LONGEST_UNIT - span // 2 :], span // 2)
    length = max(span, period * _REPEATS)
    if period and length <= len(text) and _has_period(text[-length:], period):
        return text[-period:]
    return _counted_unit(text[-span:].strip("0123456789"))  # the numbers at the ends may be cut off


def _counted_unit(text: str) -> str:
    """Returns what the text repeats, if each of its numbers moves by the same step every time."""
    shape = _NUMBER.sub("0", text)
    period = _period(shape, len(shape) // 2)
    if not period or period * _COUNTED_REPEATS > len(shape) or not _has_period(shape, period):
        return ""
    unit = shape[-period:]
    numbers, each = [int(number) for number in _NUMBER.findall(text)], unit.count("0")
    steps = [later - earlier for earlier, later in zip(numbers, numbers[each:], strict=False)]
    return unit if steps[each:] == steps[:-each] else ""


def _period(text: str, probe: int) -> int:
    """Returns how far back the last `probe` characters stood before, or 0 if they did not."""
    earlier = text.rfind(text[-probe:], 0, -1)
    return 0 if earlier < 0 else len(text) - probe - earlier


def _has_period(text: str, period: int) -> bool:
    return text[period:] == text[:-period]


def _is_blank(unit: str) -> bool:
    """Tells whether a unit is lines to write on, or table cells of which at least a third are empty."""
    twice = unit * 2  # the unit may start inside a cell
    if empty := len(_EMPTY_CELL.findall(twice)):
        return 3 * empty >= len(_CELL.findall(twice))
    return "__" in twice and "\n" in unit
