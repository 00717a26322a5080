"""Reads a sample's labelled fields, and defines the verdict on each."""

import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from rapidfuzz.distance import OSA

from ocrlab.errors import UserError, unknown
from ocrlab.scoring.postprocess import line_ends, nfc

Span = tuple[int, int]

PERSON = "person"
AMOUNT, DATE = "amount", "date"
KNOWN_KINDS = (PERSON, "organisation", AMOUNT, DATE, "id", "address")  # any other word is a kind too
MAX_FIELDS = 1000
_REQUIRED = ("name", "kind", "value")
_WORD = r"[^\W\d_\u0e00-\u109f\u2e80-\U0010ffff]"  # a letter of a script that has spaces
_INSIDE = re.compile(rf"(?<=\d)[.,]?\d|(?<=\d[.,])\d|(?<={_WORD}){_WORD}")


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    kind: str
    value: str
    spans: tuple[Span, ...] = ()  # offsets in `clean(text)`; none if the label has values only
    box: Any = None  # as the label gives it
    page: int | None = None  # of the sample's pages, the one that the box is on


Verdict = Literal["right", "wrong", "unsure"]


class Reading(TypedDict):
    """Holds the verdict on one field of one answer. A row's `fields` is a JSON list of these."""

    name: str
    kind: str
    value: str  # the label's
    verdict: Verdict
    found: str
    how: str  # how the field was found; docs/names.md lists the words
    error: str | None  # the kind of error, if the verdict is `wrong`
    key: NotRequired[str]  # names this verdict in the file of overrules
    box: NotRequired[list[float]]
    page: NotRequired[int]


class Found(NamedTuple):
    """Says what an answer has for a field, before that is compared with the label's value."""

    text: str
    how: str
    at_best: Verdict = "right"


def readings_of(row: Mapping[str, Any]) -> list[Reading]:
    """Reads a row's `fields`. ocrlab 0.1 stored no verdict, and called a field without an error right."""
    readings: list[Reading] = json.loads(row["fields"] or "[]")
    for reading in readings:
        reading.setdefault("verdict", "wrong" if reading["error"] else "right")
        reading.setdefault("how", "neighbours")
    return readings


def clean(text: str) -> str:
    return nfc(line_ends(text))


def read_fields(text: str, annotation: Mapping[str, Any]) -> list[Field]:
    """Reads `fields`, or `name_gt` and `name_span`. A field with a blank value is not on the document."""
    entries = annotation.get("fields") or _single_name(text, annotation)
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise UserError('`fields` must be a list such as [{"name": "buyer", "kind": "person", "value": "…"}]')
    if len(entries) > MAX_FIELDS:
        raise UserError(f"{len(entries):,} fields; the limit for one document is {MAX_FIELDS:,}")
    cleaned = clean(text) if entries else text
    return [field for entry in entries if (field := _field(entry, text, cleaned))]


def read_kind(field: str, given: object) -> str:
    """Reads a field's kind, from a label or a template, in any case and width."""
    kind = unicodedata.normalize("NFKC", str(given)).strip().rstrip(".。").lower()
    if kind != PERSON and OSA.distance(kind, PERSON) == 1:  # a typing slip would take a name out of NRR
        raise UserError(f"field {field}: {unknown('kind', kind, [PERSON])}")
    return kind


def _single_name(text: str, annotation: Mapping[str, Any]) -> list[dict[str, Any]]:
    name, span = annotation.get("name_gt"), annotation.get("name_span")
    if not name:
        if name is None and span:
            raise UserError("`name_span` needs `name_gt`: a span's end may be inclusive or exclusive")
        return []
    if span and not (isinstance(span, list) and len(span) == 2):
        raise UserError(f"`name_span` must be [start, end], not {span!r:.40}")
    # The span only chooses among several occurrences, and its end is never needed.
    start = span[0] if span and text.count(str(name)) > 1 else None
    return [{"name": "name", "kind": PERSON, "value": name, "start": start}]


def _field(entry: dict[str, Any], text: str, cleaned: str) -> Field | None:
    for key in _REQUIRED:
        if key not in entry:
            raise UserError(f"a field has no `{key}`: {entry!r:.80}")
    name, given = str(entry["name"]), entry["value"]
    kind = read_kind(name, entry["kind"])
    if isinstance(given, bool | list | dict):
        raise UserError(f"field {name}: its value must be text, not {given!r:.40}")
    if given is None or not (value := clean(str(given)).strip()):
        return None
    try:
        spans = _spans(value, kind, entry.get("start"), text, cleaned) if text.strip() else ()
    except UserError as error:
        raise UserError(f"field {name}: {error}") from error
    page = str(entry.get("page"))
    return Field(name, kind, value, spans, entry.get("box"), int(page) if page.isdecimal() else None)


def _spans(value: str, kind: str, start: object, text: str, cleaned: str) -> tuple[Span, ...]:
    """Finds the value at `start`, or else wherever it stands whole. White space decides nothing."""
    written = list(_written(value, cleaned))
    if start is None:
        whole = tuple(span for span in written if not any(_INSIDE.match(cleaned, edge) for edge in span))
        if not written:
            raise UserError(f"'{value}' is not in the text. Write it as the text has it.")
        if not whole and kind == AMOUNT:
            raise UserError(f"'{value}' is only a piece of a longer number. Write it as the text has it.")
        return whole or tuple(written)
    if not str(start).isdecimal():
        raise UserError(f"`start` must be a count of characters, not {start!r:.40}")
    offset = int(str(start)) if cleaned == text else len(clean(text[: int(str(start))]))
    for span in written:
        if span[0] >= offset and not cleaned[offset : span[0]].strip():
            return (span,)
    raise UserError(f"the text at {start} is '{cleaned[offset : offset + len(value)]}', not '{value}'")


def _written(value: str, text: str) -> Iterator[Span]:
    wanted = "".join(value.split())
    packed, starts, offsets = _packed(text)

    def offset(at: int) -> int:
        word = bisect_right(starts, at) - 1
        return offsets[word] + at - starts[word]

    at = -1
    while (at := packed.find(wanted, at + 1)) >= 0:
        yield offset(at), offset(at + len(wanted) - 1) + 1


@lru_cache(maxsize=1)
def _packed(text: str) -> tuple[str, list[int], list[int]]:
    """Returns the text without white space, and where each word starts in that and in the text."""
    words, offsets, end = text.split(), [], 0
    for word in words:
        offsets.append(start := text.index(word, end))
        end = start + len(word)
    return "".join(words), [0, *accumulate(map(len, words))], offsets
