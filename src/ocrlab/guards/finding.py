"""Finds a form's fields in an answer, with no label to go by."""

from collections.abc import Sequence

from ocrlab.guards.headings import is_heading
from ocrlab.scoring.clean.marks import after_reasoning
from ocrlab.scoring.names.fields import clean
from ocrlab.scoring.names.json_answer import read_json_answer
from ocrlab.scoring.names.values import values_by_caption
from ocrlab.tasks.template import Form, captions_of

Values = dict[str, list[str]]  # each field's distinct values; none if it was not found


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
    found: Values = {name: [] for name in form}
    found |= values_by_caption(captions_of(form), answer) | named
    return {
        name: [value for value in dict.fromkeys(values) if value and not is_heading(value, form[name])]
        for name, values in found.items()
    }
