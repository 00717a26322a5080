"""Finds a form's fields in an answer, with no label to go by."""

import re
from collections.abc import Sequence

from ocrlab.guards.headings import is_heading
from ocrlab.guards.template import Form, Slot
from ocrlab.scoring.clean.marks import after_reasoning
from ocrlab.scoring.names.fields import PERSON, clean
from ocrlab.scoring.names.json_answer import read_json_answer
from ocrlab.scoring.names.labels import letters_of
from ocrlab.scoring.names.letters import Letters, is_alphabetic, without_markup
from ocrlab.scoring.names.place import COLONS
from ocrlab.scoring.names.restate import restate

Values = dict[str, list[str]]  # each field's distinct values; none if it was not found

_LONGEST_VALUE, _LONGEST_CHINESE_NAME, _MOST_MENTIONS = 80, 4, 50
_NAME_GOES_ON = re.compile(r"[ ·‧・．'\-*_]*|\. ?")
_VALUE_GOES_ON = re.compile(r"[^\n\t|<，。；]*")


def choose_form(forms: Sequence[Form], answer: str) -> tuple[Form, Values]:
    """Returns the form of which the answer shows the most fields, and among equals lacks the fewest."""

    def shown(values: Values) -> tuple[int, int]:
        return sum(map(bool, values.values())), -len(values)

    return max(((form, find_values(form, answer)) for form in forms), key=lambda pair: shown(pair[1]))


def find_values(form: Form, answer: str) -> Values:
    answer = after_reasoning(clean(answer))
    structured = read_json_answer(answer, form)
    named = structured.values if structured else {}
    if structured:
        answer = (structured.text or "") if structured.is_keyed else structured.listing
    labels = {letters_of(name): slot.after[0] for name, slot in form.items() if slot.after}
    labels |= {letters_of(word): word for slot in form.values() for word in slot.after}
    letters = restate(Letters(answer), labels)
    roles = tuple(letters_of(word) for slot in form.values() for word in slot.after)
    found = {
        name: named[name] if name in named else _mentions(slot, letters, roles) for name, slot in form.items()
    }
    return {
        name: [value for value in dict.fromkeys(values) if value and not is_heading(value, form[name])]
        for name, values in found.items()
    }


def _mentions(slot: Slot, letters: Letters, roles: tuple[str, ...]) -> list[str]:
    """Role words also occur in running text, so only the mentions that look most like labels count."""
    if not slot.after:
        return []
    stops = tuple(map(letters_of, slot.before))
    words = sorted(map(letters_of, slot.after), key=len, reverse=True)
    ranked: dict[tuple[bool, ...], list[tuple[int, int | None]]] = {}
    for role in re.finditer("|".join(map(re.escape, words)), letters.text):
        start = role.end()
        ends = [at for stop in stops if (at := letters.text.find(stop, start, start + _LONGEST_VALUE)) >= 0]
        colon, set_off = not COLONS.isdisjoint(letters.gap(start)), letters.has_gap(role.start())
        ranked.setdefault((bool(ends), colon, set_off), []).append((start, min(ends, default=None)))
    values = []
    for start, stop in ranked[max(ranked)][:_MOST_MENTIONS] if ranked else []:
        end = _end(slot, letters, start, stop, roles)
        values.append(" ".join(without_markup(letters.written(start, end)).split()) if start < end else "")
    return values


def _end(slot: Slot, letters: Letters, start: int, stop: int | None, roles: tuple[str, ...]) -> int:
    goes_on = _NAME_GOES_ON if slot.kind == PERSON else _VALUE_GOES_ON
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
        slot.kind == PERSON and end - start > _LONGEST_CHINESE_NAME and not is_alphabetic(letters.text[start])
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
