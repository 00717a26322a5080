"""Finds where an answer has a value, and how it is written."""

import re
from collections.abc import Iterator
from itertools import islice

from ocrlab.scoring.names.fields import AMOUNT, KNOWN_KINDS, Field, Span
from ocrlab.scoring.names.kinds import CURRENCY, NOTATIONS, compare
from ocrlab.scoring.names.letters import Letters, bare, hits, letters_of, without_markup

_MOST_HITS = 5000  # of one value; an answer that loops has no end of them

_OUTER_MARKS = re.compile(r"([^\w\u0300-\u1dff]*).*?([^\w\u0300-\u1dff]*)", re.DOTALL)
_MINUS = re.compile(rf"(?<![-\d])[-−－–](?:(?:{CURRENCY}|￥) ?)?\Z")
_BRACKET = re.compile(rf"[(（] ?(?:(?:{CURRENCY}) ?)?\Z")
_UNIT_BEFORE = re.compile(rf"(?:(?:{CURRENCY}|￥) ?|[A-Za-z]{{1,3}})[-−]?\Z")
_UNIT_AFTER = re.compile(rf" ?(?:[%％]|[萬万億亿]元?|(?:{CURRENCY})(?![A-Za-z]| ?\d))")
_POINT = re.compile(r"(?<![\w.])\.\Z")


def occurrences(answer: Letters, field: Field) -> list[Span]:
    """Lists where the answer has the value's letters, whole or not."""
    wanted = letters_of(field.value)
    return [(at, at + len(wanted)) for at in islice(hits(answer.text, wanted), _MOST_HITS)]


def other_notations(answer: Letters, field: Field) -> Iterator[Span]:
    """Yields where the answer has the same amount or date in other letters."""
    if field.kind not in NOTATIONS:
        return
    intact = {at: span for span in occurrences(answer, field) for at in range(*span)}
    for match in islice(NOTATIONS[field.kind].finditer(answer.raw), _MOST_HITS):
        start, end = answer.position(match.start()), answer.position(match.end())
        if start < end and intact.get(start, (0, 0))[1] < end:
            written = as_written(answer, (start, end), field)
            if compare(field.kind, field.value, written) != "wrong":
                yield start, end


def as_written(answer: Letters, span: Span, field: Field) -> str:
    """Returns a span with the marks that belong to it: as many as the value has, and an amount's sign."""
    found, first = answer.written(*span), answer.offset(span[0])
    before, after = answer.raw[max(first - 12, 0) : first], answer.raw[first + len(found) :][:12]
    before, after = without_markup(before), without_markup(after)
    marks = _OUTER_MARKS.fullmatch(field.value)
    lead, tail = map(bare, marks.groups()) if marks else ("", "")
    if field.kind == AMOUNT and found[:1].isdecimal() and found[-1:].isdecimal():
        has_unit = any(it.isalpha() or it in "$¥￥€£" for it in field.value)
        unit = _UNIT_BEFORE.search(before) if has_unit else None
        suffix = _UNIT_AFTER.match(after) if has_unit or tail or after[:1] in ("%", "％") else None
        unit = unit or _POINT.search(before)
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
    if after.lstrip(" ").startswith((")", "）")) and (bracket := _BRACKET.search(before)):
        return f"{bracket[0]}{number})"
    return number + "-" if re.match(r"-(?!\S)", after) else number
