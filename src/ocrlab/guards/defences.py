"""What each defence sends to review. None of them changes a value."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ocrlab.guards.finding import Values, find_values
from ocrlab.guards.known_names import KnownNames
from ocrlab.guards.template import Form
from ocrlab.scoring.explain import UNREADABLE, narrow
from ocrlab.scoring.names.document import bare
from ocrlab.scoring.names.fields import PERSON

_OUTER_MARKS = re.compile(r"\A[^\w-]+|\W+\Z")


@dataclass(frozen=True)
class Doubt:
    """Gives the reason why a person should look at a field. It is one line of the review queue."""

    field: str
    value: str
    reason: str
    suggestion: str = ""


@dataclass(frozen=True)
class Document:
    """Holds one image's answer, the form that fits it, and the values found in it."""

    image: str
    answer: str
    form: Form
    values: Values

    def legible(self) -> Iterator[tuple[str, str]]:
        """Gives the fields' names and values, less those that `missing` reports."""
        for name, values in self.values.items():
            yield from ((name, value) for value in values if not UNREADABLE.search(value))


def missing(document: Document) -> Iterator[Doubt]:
    """Doubts the fields that are absent or marked as unreadable. Every defence sends these to review."""
    for name, values in document.values.items():
        if not values:
            yield Doubt(name, "", "not found in the answer")
        yield from (
            Doubt(name, value, "marked as unreadable") for value in values if UNREADABLE.search(value)
        )


def unlisted(document: Document, known: KnownNames) -> Iterator[Doubt]:
    """Doubts the people's names that are not on the list."""
    for name, value in document.legible():
        if document.form[name].kind == PERSON and value not in known:
            close = known.close_to(value)
            reason = "close to a listed name" if close else "close to no listed name: it may be invented"
            yield Doubt(name, value, reason, " / ".join(close))


def read_otherwise(document: Document, second: dict[str, str]) -> Iterator[Doubt]:
    """Doubts the values that differ in `second`, another reader's text of each field's box or page."""
    for name, value in document.legible():
        text, has_box = second[name], document.form[name].box is not None
        # A box may or may not take in the role word.
        others = find_values(document.form, text)[name]
        if has_box and not others:
            others = [_OUTER_MARKS.sub("", text)]
        if not any(others):
            yield Doubt(name, value, "the second reader could not read it")
        elif _plain(value) not in map(_plain, others):
            yield Doubt(name, value, "the second reader read it otherwise", others[0])


def unstable(document: Document, rereadings: Sequence[str]) -> Iterator[Doubt]:
    """Doubts the values that change when the same model reads a disturbed page."""
    again = [find_values(document.form, answer) for answer in rereadings]
    for name, value in document.legible():
        if differing := [values[name] for values in again if _plain(value) not in map(_plain, values[name])]:
            others = dict.fromkeys(other for values in differing for other in values)
            yield Doubt(
                name, value, f"changed in {len(differing)} of {len(again)} more readings", " / ".join(others)
            )


def _plain(value: str) -> str:
    return _OUTER_MARKS.sub("", narrow(bare(value)))
