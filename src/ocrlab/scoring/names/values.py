"""Finds fields with no text to go by: after their captions, or anywhere in a transcription."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rapidfuzz import fuzz

from ocrlab.scoring.names.captions import restate
from ocrlab.scoring.names.contact import contact
from ocrlab.scoring.names.fields import DATE, PERSON, Field, Found, Span
from ocrlab.scoring.names.kinds import NOTATIONS, compare
from ocrlab.scoring.names.letters import (
    COLONS,
    Letters,
    is_alphabetic,
    letters_of,
    sort_of,
    whole_occurrences,
    without_markup,
)
from ocrlab.scoring.names.occurrences import as_written, occurrences, other_notations

_LONGEST_VALUE, _LONGEST_CHINESE_NAME, _MOST_MENTIONS = 80, 4, 50
_NAME_GOES_ON = re.compile(r"[ ·‧・．'\-*_]*|\. ?")
_VALUE_GOES_ON = re.compile(r"[^\n\t|<，。；]*")
_TIME = re.compile(r"\d\d:\d\d")
_ALIKE = 60  # out of 100; from here on, text is shown as a misreading of a value


class Caption(NamedTuple):
    """Holds the words that a field's value follows, and those that follow it where no mark does."""

    after: tuple[str, ...]
    before: tuple[str, ...] = ()
    kind: str = PERSON


Captions = Mapping[str, Caption]  # of one form, by field name


def find_without_text(fields: Sequence[Field], answer: str, forms: Sequence[Captions] = ()) -> list[Found]:
    """Says what a transcription has for each field of a label that has values only."""
    letters = Letters(answer)
    readings = (values_by_caption(form, answer) for form in forms)
    captioned = max(readings, key=lambda values: (sum(map(bool, values.values())), -len(values)), default={})
    wanted = Counter((letters_of(field.value), field.kind) for field in fields)
    # A column is often named as its caption is. That is a guess, so it can only raise a doubt.
    named = {
        it.name: Caption((it.name,), kind=it.kind) for it in fields if letters_of(it.name) in letters.text
    }
    guessed = values_by_caption(named, answer) if named.keys() - captioned else {}
    found = []
    for field in fields:
        present = _present(letters, field, fields, wanted[letters_of(field.value), field.kind])
        if (given := captioned.get(field.name)) is not None:
            present = _captioned(field, given, present, fields)
        elif present.at_best == "right" and _is_anothers(field, guessed.get(field.name, []), fields):
            present = Found(present.text, "other_caption", "unsure")
        found.append(present)
    return found


def _is_anothers(field: Field, given: list[str], fields: Sequence[Field]) -> bool:
    """Tells whether a field's caption is followed by another field's value, and never by its own."""
    return not any(_leading(field, text) for text in given) and any(
        _leading(other, text) for text in given for other in fields if other.kind == field.kind
    )


def _captioned(field: Field, given: list[str], present: Found, fields: Sequence[Field]) -> Found:
    """Weighs what stands after a field's caption against what the whole page has."""
    fitting = [_leading(field, text) for text in given]
    if any(fitting):
        return Found(next(filter(None, fitting)), "caption", "right" if all(fitting) else "unsure")
    is_absent = present.at_best == "wrong" or compare(field.kind, field.value, present.text) == "wrong"
    for text in given:
        if is_absent or any(other.kind == field.kind and _leading(other, text) for other in fields):
            return Found(text, "caption")
    return present if is_absent else Found(present.text, "other_caption", "unsure")


def _leading(field: Field, text: str) -> str:
    """Returns the field's value as this text writes it, if the text is that value or starts with it."""
    if compare(field.kind, field.value, text) != "wrong":
        return text
    if field.kind == PERSON:
        return ""
    letters = Letters(text)
    first = next((at for at, letter in enumerate(letters.text) if letter.isdecimal()), 0)
    for span in (*occurrences(letters, field), *other_notations(letters, field)):
        if (
            span[0] <= (first if field.kind in NOTATIONS else 0)
            and contact(letters, span, field.kind) == "apart"
        ):
            return as_written(letters, span, field)
    return ""


def _present(answer: Letters, field: Field, fields: Sequence[Field], wanted: int) -> Found:
    """Looks for whole occurrences anywhere. `wanted` is how many fields have this value."""
    value = letters_of(field.value)
    if not value:
        return Found(field.value, "present") if field.value in answer.raw else Found("", "nowhere")
    longer = (
        other.value
        for other in fields
        if value in letters_of(other.value) != value and field.kind not in NOTATIONS
    )
    taken = {at for other in longer for span in whole_occurrences(answer, other) for at in range(*span)}
    options = [_at(answer, span, field) for span in occurrences(answer, field) if span[0] not in taken]
    if sum(_is_right(field, it) for it in options) < wanted:
        options += [_at(answer, span, field) for span in other_notations(answer, field)]
    right = [it for it in options if _is_right(field, it)]
    if right:
        return right[0] if len(right) >= wanted else Found(right[0].text, "contested", "unsure")
    whole = [it for it in options if it.at_best != "wrong"]
    return (
        min(whole, key=lambda it: compare(field.kind, field.value, it.text) == "wrong")
        if whole
        else _likeness(answer, field, fields)
    )


def _is_right(field: Field, found: Found) -> bool:
    return found.at_best == "right" == compare(field.kind, field.value, found.text)


def _at(answer: Letters, span: Span, field: Field) -> Found:
    text = as_written(answer, span, field)
    if contact(answer, span, field.kind) == "apart":
        return Found(text, "present")
    joined = [sort_of(answer.text[edge]) for edge in span if answer.runs_on(edge)]
    if field.kind == DATE and len(joined) == 1 and _TIME.match(answer.raw, answer.offset(span[1])):
        return Found(text, "touching", "unsure")  # the space before the time was lost
    if any(sort != "unspaced" for sort in joined):
        return Found(text, "touching", "wrong")
    # A Chinese neighbour may be a caption or a letter too many, but it is no part of a number.
    is_whole = joined and field.kind in NOTATIONS and any(map(str.isdecimal, text))
    return Found(text, "present") if is_whole else Found(text, "touching", "unsure")


def _likeness(answer: Letters, field: Field, fields: Sequence[Field]) -> Found:
    """Shows the text that is most like an absent value, unless that is another field's."""
    value = letters_of(field.value)
    if like := fuzz.partial_ratio_alignment(value, answer.text[:20_000], score_cutoff=_ALIKE):
        start, end = like.dest_start, like.dest_end
        spans = [
            (first, last)
            for first in (answer.previous_gap(start + 1), answer.next_gap(start), start)
            for last in (answer.next_gap(end - 1), answer.previous_gap(end), end)
            if first < last and answer.text[first:last] != value
        ]

        def merit(span: Span) -> float:
            return fuzz.ratio(value, answer.text[slice(*span)]) + 20 * sum(map(answer.has_gap, span))

        span = max(spans, key=merit, default=None)
        if span and all(answer.text[slice(*span)] != letters_of(other.value) for other in fields):
            return Found(as_written(answer, span, field), "likeness", "wrong")
    return Found("", "nowhere", "wrong")


def values_by_caption(form: Captions, answer: str) -> dict[str, list[str]]:
    """Returns the distinct values after each field's caption. Fields without a caption are left out."""
    form = {name: caption for name, caption in form.items() if caption.after}
    words = {letters_of(name): caption.after[0] for name, caption in form.items()}
    words |= {letters_of(word): word for caption in form.values() for word in caption.after}
    letters = restate(Letters(answer), words)
    roles = tuple(letters_of(word) for caption in form.values() for word in caption.after)
    return {
        name: list(dict.fromkeys(filter(None, _mentions(it, letters, roles)))) for name, it in form.items()
    }


def _mentions(caption: Caption, letters: Letters, roles: tuple[str, ...]) -> list[str]:
    """Role words also occur in running text, so only the mentions that look most like labels count."""
    stops = tuple(map(letters_of, caption.before))
    words = sorted(map(letters_of, caption.after), key=len, reverse=True)
    ranked: dict[tuple[bool, ...], list[tuple[int, int | None]]] = {}
    for role in re.finditer("|".join(map(re.escape, words)), letters.text):
        start = role.end()
        ends = [at for stop in stops if (at := letters.text.find(stop, start, start + _LONGEST_VALUE)) >= 0]
        colon, set_off = not COLONS.isdisjoint(letters.gap(start)), letters.has_gap(role.start())
        ranked.setdefault((bool(ends), colon, set_off), []).append((start, min(ends, default=None)))
    values = []
    for start, stop in ranked[max(ranked)][:_MOST_MENTIONS] if ranked else []:
        end = _end(caption, letters, start, stop, roles)
        values.append(
            " ".join(without_markup(_with_marks(letters, start, end)).split()) if start < end else ""
        )
    return values


def _end(caption: Caption, letters: Letters, start: int, stop: int | None, roles: tuple[str, ...]) -> int:
    goes_on = _NAME_GOES_ON if caption.kind == PERSON else _VALUE_GOES_ON
    limit = min(start + _LONGEST_VALUE, len(letters.text)) if stop is None else stop
    spaces: list[int] = []
    end = start
    while end < limit and not _is_role(letters, end, roles):
        if end > start and letters.has_gap(end):
            gap = letters.gap(end)
            if stop is None and not COLONS.isdisjoint(gap):  # the last word was the next label
                return spaces[-1] if spaces else start
            if stop is None and not goes_on.fullmatch(gap):
                break
            if gap.isspace():
                spaces.append(end)
        end += 1
    # Spaces inside a Chinese name are an engine's habit; in a run too long for a name, one ends it.
    too_long = (
        caption.kind == PERSON
        and end - start > _LONGEST_CHINESE_NAME
        and not is_alphabetic(letters.text[start])
    )
    return spaces[0] if too_long and spaces and spaces[0] - start > 1 else end


def _is_role(letters: Letters, start: int, roles: tuple[str, ...]) -> bool:
    """The role word "To" is in neither Victoria nor Tom."""
    return any(
        not is_alphabetic(role) or (letters.has_gap(start + len(role)) and _begins_word(letters, start))
        for role in roles
        if letters.text.startswith(role, start)
    )


def _begins_word(letters: Letters, start: int) -> bool:
    return letters.has_gap(start) or letters.written(start, start + 1).isupper()


def _with_marks(letters: Letters, start: int, end: int) -> str:
    """Returns these letters as written, with the sign and the currency of a number."""
    marks = (
        re.search(r"(?<!-)[-−]?[$¥￥€£]?[-−]?\Z", letters.gap(start)[-8:])
        if letters.text[start].isdecimal()
        else None
    )
    return (marks[0] if marks else "") + letters.written(start, end)
