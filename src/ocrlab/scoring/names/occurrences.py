"""Finds where an answer has a value, whether it stands whole there, and how it is written."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from rapidfuzz.distance import Levenshtein

from ocrlab.scoring.names.fields import AMOUNT, DATE, KNOWN_KINDS, Field, Span
from ocrlab.scoring.names.kinds import CURRENCY, NOTATIONS, compare
from ocrlab.scoring.names.letters import COLONS, Letters, bare, hits, letters_of, sort_of

# A `near` neighbour may belong to the value, as in `1 200`. A `joined` one is of the same number or word.
Contact = Literal["apart", "near", "joined"]

REACH = 12  # letters of context on each side
_MOST_HITS = 5000  # of one value; an answer that loops has no end of them
_EDGE = "\0\0"  # the ends of two texts agree as two letters do

_OUTER_MARKS = re.compile(r"([^\w\u0300-\u1dff]*).*?([^\w\u0300-\u1dff]*)", re.DOTALL)
_MINUS = re.compile(rf"(?<![-\d])[-−－–](?:(?:{CURRENCY}|￥) ?)?\Z")
_BRACKET = re.compile(rf"\((?:{CURRENCY})?\Z")
_UNIT_BEFORE = re.compile(rf"(?:(?:{CURRENCY}|￥) ?|[A-Za-z]{{1,3}})[-−]?\Z")
_UNIT_AFTER = re.compile(rf" ?(?:[%％]|[萬万億亿]元?|(?:{CURRENCY})(?![A-Za-z]| ?\d))")
_GROUP_BEFORE = re.compile(r"(?<![\d.,:/-])\d{1,3}\s\Z")
_GROUP = re.compile(r"\d{3}(?!\d)")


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


def occurrences(answer: Letters, field: Field) -> list[Span]:
    """Lists where the answer has the value's letters, whole or not."""
    wanted = letters_of(field.value)
    return [(at, at + len(wanted)) for at in islice(hits(answer.text, wanted), _MOST_HITS)]


def other_notations(answer: Letters, field: Field) -> Iterator[Span]:
    """Yields where the answer has the same amount or date in other letters."""
    if field.kind not in NOTATIONS:
        return
    intact = {at for span in occurrences(answer, field) for at in range(*span)}
    for match in islice(NOTATIONS[field.kind].finditer(answer.raw), _MOST_HITS):
        start, end = answer.position(match.start()), answer.position(match.end())
        if start < end and not intact.issuperset(range(start, end)):
            written = as_written(answer, (start, end), field)
            if compare(field.kind, field.value, written) != "wrong":
                yield start, end


def as_written(answer: Letters, span: Span, field: Field) -> str:
    """Returns a span with the marks that belong to it: as many as the value has, and an amount's sign."""
    found, first = answer.written(*span), answer.offset(span[0])
    before, after = answer.raw[max(first - 12, 0) : first], answer.raw[first + len(found) :][:12]
    marks = _OUTER_MARKS.fullmatch(field.value)
    lead, tail = map(bare, marks.groups()) if marks else ("", "")
    if field.kind == AMOUNT and found[:1].isdecimal() and found[-1:].isdecimal():
        has_unit = any(it.isalpha() or it in "$¥￥€£" for it in field.value)
        unit = _UNIT_BEFORE.search(before) if has_unit else None
        suffix = _UNIT_AFTER.match(after) if has_unit or tail else None
        lead, tail = unit[0] if unit else "", suffix[0] if suffix else ""
        before, after = before[: len(before) - len(lead)], after[len(tail) :]
    else:
        lead = _marks(bare(answer.gap(span[0]))[::-1], lead[::-1])[::-1] if lead else ""
        tail = _marks(bare(answer.gap(span[1])), tail) if tail else ""
        before, after = before.removesuffix(lead), after.removeprefix(tail)
    found = lead + found + tail
    is_number = field.kind == AMOUNT or (field.kind not in KNOWN_KINDS and found[-1:].isdecimal())
    return _signed(before, found, after) if is_number else found


def _marks(given: str, wanted: str) -> str:
    """Takes as many marks as are wanted, unless they are a caption's colon or a table's rule."""
    taken = given[: len(wanted)]
    return taken if taken == wanted else re.split("[:：|]", taken)[0]


def _signed(before: str, number: str, after: str) -> str:
    if minus := _MINUS.search(before):
        return minus[0] + number
    if after.startswith(")") and (bracket := _BRACKET.search(before)):
        return f"{bracket[0]}{number})"
    return number + "-" if re.match(r"-(?!\S)", after) else number


def contact(
    answer: Letters, span: Span, kind: str, label: Letters | None = None, place: Span = (0, 0)
) -> Contact:
    """Says whether anything beside the span belongs to it. What the label has beside the place does not."""
    worst: Contact = "apart"
    for side in (0, 1):
        found = _contact(answer, span, side, kind)
        if found == "apart" or (label and _explains(label, place, answer, span, side)):
            continue
        if found == "joined":
            return found
        worst = found
    return worst


def _contact(answer: Letters, span: Span, side: int, kind: str) -> Contact:
    edge = span[side]
    if answer.runs_on(edge):
        return "joined"
    gap = answer.gap(edge)
    if gap not in (" ", "\u00a0", "\u202f", "-"):
        return "apart"
    sorts = {sort_of(letter) for letter in answer.text[edge - 1 : edge + 1]}
    if sorts == {"digit"}:
        is_near = _is_grouped(answer, span, side) if kind == AMOUNT else kind != DATE
    elif sorts == {"unspaced"}:  # some engines put a space after each character
        is_near = gap == " " and all(map(answer.has_gap, range(*span))) and span[1] - span[0] > 1
    else:
        is_near = sorts <= {"spaced", "mark"} and kind not in NOTATIONS and _is_added_word(answer, edge, side)
    return "near" if is_near else "apart"


def _is_grouped(answer: Letters, span: Span, side: int) -> bool:
    """Tells whether the space at this side of a number may be one between thousands."""
    at = answer.offset(span[side])
    return bool(_GROUP.match(answer.raw, at) and _GROUP_BEFORE.search(answer.raw, max(at - 5, 0), at))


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
        return sort != "spaced" or same > 1 or not label.has_gap(place[side])
    goes_on = not answer.has_gap(edge + step) or answer.has_gap(edge)
    is_misread = sort != "mark" and agreement(ours[1:], theirs[1:]) >= (1 if sort == "unspaced" else 2)
    if is_misread and (goes_on or not label.has_gap(place[side])):
        return agreement(ours, theirs[1:]) < 2 or ours[0] == ours[1]
    if not goes_on or sort == "mark" or (sort == "digit" and answer.runs_on(edge)):
        return False
    if sort == "unspaced":
        return theirs[:2][::step] in label.text
    if sort == "spaced" and Levenshtein.normalized_similarity(ours[:6], theirs[:6]) > 0.6:
        return all(agreement(ours, theirs[added:]) < 2 for added in (1, 2))
    moved = theirs[:4][::step]  # another line of the label may have been joined on
    ends = (at if side else at + len(moved) for at in islice(hits(label.text, moved), 50))
    return any(at == len(label.text) or label.line_start(at) == at for at in ends)
