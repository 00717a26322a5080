"""Tells whether a value stands whole in an answer, or whether what is beside it may belong to it."""

import re
from itertools import islice
from typing import Literal

from rapidfuzz.distance import Levenshtein

from ocrlab.scoring.names.fields import AMOUNT, DATE, PERSON, Span
from ocrlab.scoring.names.kinds import NOTATIONS
from ocrlab.scoring.names.letters import COLONS, Letters, hits, is_alphabetic, sort_of, without_markup

# A `near` neighbour may belong to the value, as in `1 200`. A `joined` one is of the same number or word.
Contact = Literal["apart", "near", "joined"]

REACH = 12  # letters of context on each side
_EDGE = "\0\0"  # the ends of two texts agree as two letters do
_RESUMED = 3  # letters of the label that must follow added words

_IN_VALUE = re.compile(r"[^\S\n\t]*[-'’·‧・&]?[^\S\n\t]*")  # a gap between two parts of one value
_IN_CELL = re.compile(r"[^\t|<>:：;；、。()（）\[\]]*")
# What would make an amount another one: more digits, a scale, a sign, or a letter that may be a digit.
_NUMERALS = "零壹貳贰參叁肆伍陸陆柒捌玖拾佰仟萬万億亿"
_AMOUNT_GOES_ON = re.compile(  # `@` stands for the amount's edge
    r"(?<![\d.,:/-])\d{1,3}(?:@?[,，]?@?[ \u00a0\u202f]@?|@?，@?)\d{3}(?!\d)|\d@?\. @?\d\d?(?![\d.,])"
    rf"|(?:[—△▲負负] ?|[^\s|][ :：]*[-−–] |[{_NUMERALS}]|(?<![A-Za-z])[OolI])@\w"
    rf"|\w@(?: ?[千{_NUMERALS}]|(?:[OolIKkM]| ?(?i:thousand|[mb]illion|lakh|crore))(?![A-Za-z]))"
)


def outwards(letters: Letters, span: Span) -> tuple[str, str]:
    """Returns the letters before a span and after it, each read away from it."""
    text, (start, end) = letters.text, span
    before, after = text[max(start - REACH, 0) : start][::-1], text[end : end + REACH]
    return (before + _EDGE)[:REACH], (after + _EDGE)[:REACH]


def agreement(ours: str, theirs: str) -> int:
    """Counts the letters that agree, up to the first difference."""
    count = 0
    for one, other in zip(ours, theirs, strict=False):
        if one != other:
            break
        count += 1
    return count


def contact(
    answer: Letters, span: Span, kind: str, label: Letters | None = None, place: Span = (0, 0)
) -> Contact:
    """Says whether anything beside the span belongs to it. What the label has beside the place does not."""
    worst: Contact = "apart"
    for side in (0, 1):
        found = _contact(answer, span, side, kind)
        if found != "apart" and label and _explains(label, place, answer, span, side):
            found = "apart"
        if found == "joined":
            return found
        if kind == AMOUNT:
            if _goes_on(answer, span, side) and not (
                label and _is_as_printed(label, place, answer, span, side)
            ):
                found = "near"
        elif label and _has_more_words(label, place, answer, span, side, kind):
            found = "near"
        if label and _is_borrowed(label, place, answer, span, side):
            found = "near"
        worst = worst if found == "apart" else found
    return worst


def _contact(answer: Letters, span: Span, side: int, kind: str) -> Contact:
    edge = span[side]
    if answer.runs_on(edge):
        return "joined"
    gap = without_markup(answer.gap(edge).replace("<", "|"))  # a tag may end a cell
    if kind in NOTATIONS or not _IN_VALUE.fullmatch(gap):
        return "apart"
    sorts = {sort_of(letter) for letter in answer.text[edge - 1 : edge + 1]}
    if sorts == {"unspaced"}:  # some engines put a space after each character
        is_spaced_out = gap == " " and all(map(answer.has_gap, range(*span))) and span[1] - span[0] > 1
        is_near = is_spaced_out or gap in ("·", "‧", "・")
    elif sorts == {"digit", "spaced"}:  # as in a code
        is_near = kind != PERSON and gap in ("", "-")
    elif sorts == {"digit"}:
        is_near = len(gap) == 1
    else:
        is_near = sorts <= {"spaced", "mark"} and _is_added_word(answer, edge, side)
    return "near" if is_near else "apart"


def _goes_on(letters: Letters, span: Span, side: int) -> bool:
    """Tells whether what stands at this side of an amount may make it another amount."""
    at = letters.offset(span[1] - 1) + 1 if side else letters.offset(span[0])
    sides = letters.raw[max(at - 8, 0) : at], letters.raw[at : at + 10]
    around = "@".join(it.replace("@", "|") for it in sides)
    return any("@" in match[0] for match in _AMOUNT_GOES_ON.finditer(around))


def _is_as_printed(label: Letters, place: Span, answer: Letters, span: Span, side: int) -> bool:
    """Tells whether the label has the same beside an amount, white space aside."""
    if _goes_on(label, place, side):
        return True
    is_same = agreement(outwards(label, place)[side], outwards(answer, span)[side]) > 1
    return is_same and label.gap(place[side]).strip() == answer.gap(span[side]).strip()


def _is_borrowed(label: Letters, place: Span, answer: Letters, span: Span, side: int) -> bool:
    """Tells whether the value's last letter is the next word's, as when 王建國 國籍 is read 王建 國籍."""
    inside = span[side] + (-1 if side else 1)
    if not answer.has_gap(inside) or span[1] - span[0] < 2:
        return False
    ours = outwards(label, place)[side]
    shifted = agreement(ours, outwards(answer, (inside, inside))[side])
    return shifted > max(agreement(ours, outwards(answer, span)[side]), 1)


def _has_more_words(label: Letters, place: Span, answer: Letters, span: Span, side: int, kind: str) -> bool:
    """Tells whether words that the label lacks stand in the value's cell, before the label's text resumes."""
    ours, edge, step = outwards(label, place)[side][:_RESUMED], span[side], 1 if side else -1
    if outwards(answer, span)[side].startswith(ours[:2]) or not 0 < edge < len(answer.text):
        return False
    ends = (end for end in range(edge + step, edge + step * REACH, step) if 0 <= end <= len(answer.text))
    end = next((end for end in ends if outwards(answer, (end, end))[side].startswith(ours)), None)
    if end is None:
        return False
    first, last = sorted((edge, end))
    words, written = answer.text[first:last], answer.written(min(first, edge - 1), max(last, edge + 1))
    if not _IN_CELL.fullmatch(written) or (len(words) > 1 and words in label.text):
        return False
    if kind == DATE:  # a day after a month, but not a time after a day
        return bool(
            side and not answer.gap(edge) and words[0].isdecimal() and answer.text[edge - 1] in "年月"
        )
    if "\n" in written:  # a name of several words may wrap
        return bool(
            side
            and kind == PERSON
            and is_alphabetic(words)
            and words.isalpha()
            and is_alphabetic(answer.text[edge - 1])
        )
    return not (kind == PERSON and words.isdecimal())


def _is_added_word(answer: Letters, edge: int, side: int) -> bool:
    """Tells whether the word beside a value may be part of it. A caption or a word of prose is not."""
    if side == 0:
        return not answer.written(answer.previous_gap(edge), edge).islower()
    end = answer.next_gap(edge)
    if not COLONS.isdisjoint(answer.gap(end)):
        return False
    if answer.written(edge, end).islower() and answer.gap(end) in (" ", "'"):  # as in `da Costa`
        end = answer.next_gap(end)
    return answer.gap(edge) == "-" or not answer.written(edge, end).islower() or answer.line_end(edge) == end


def _explains(label: Letters, place: Span, answer: Letters, span: Span, side: int) -> bool:
    """Tells whether the letter beside a span is the label's neighbour, a misreading of it, or moved text."""
    ours, theirs = outwards(label, place)[side], outwards(answer, span)[side]
    edge, step = span[side], 1 if side else -1
    sort = sort_of(theirs[0])
    if sort == "digit" and answer.gap(edge).strip() and not label.gap(place[side]).strip():
        return False  # a decimal mark has made two numbers one
    if (same := agreement(ours, theirs)) and same >= min(agreement(ours, theirs[1:]), REACH - 1):
        return sort in ("unspaced", "mark") or same > 1 or not label.has_gap(place[side])
    goes_on = not answer.has_gap(edge + step) or answer.has_gap(edge)
    is_misread = sort != "mark" and agreement(ours[1:], theirs[1:]) >= (1 if sort == "unspaced" else 2)
    if is_misread and (goes_on or not label.has_gap(place[side])):
        return agreement(ours, theirs[1:]) < 2 or ours[0] == ours[1] != _EDGE[0]
    if not goes_on or sort == "mark" or (sort == "digit" and answer.runs_on(edge)):
        return False
    if sort == "unspaced":
        is_doubled = theirs[0] == answer.text[edge - side] and agreement(ours, theirs[1:]) > 0
        return theirs[:2][::step] in label.text and not is_doubled
    if sort == "spaced" and Levenshtein.normalized_similarity(ours[:6], theirs[:6]) > 0.6:
        return all(agreement(ours, theirs[added:]) < 2 for added in (1, 2))
    moved = theirs[:4][::step]  # another line of the label may have been joined on
    ends = (at if side else at + len(moved) for at in islice(hits(label.text, moved), 50))
    return any(at == len(label.text) or label.line_start(at) == at for at in ends)
