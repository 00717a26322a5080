"""The user's template says which fields to guard, and where they are on each form."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, TypeAdapter

from ocrlab._util.validation import Strict, read_yaml, refusing
from ocrlab.errors import UserError, unknown
from ocrlab.scoring.names.fields import PERSON, read_kind
from ocrlab.scoring.names.values import Caption, Captions

_MEANS_PERSON = re.compile(
    r"pers\w{0,5}|(person|people)[ _-]?names?|people|human|(full[ _-]?)?names?|人[名物員员]?|姓名|名字|"
)


def _has_letters(word: str) -> str:
    if not any(map(str.isalnum, word)):
        raise ValueError(f"'{word}' is no word; punctuation is passed over anyway")
    return word


def _is_box(box: list[float]) -> list[float]:
    if len(box) != 4 or not (0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
        raise ValueError("must be [left, top, right, bottom], as shares of the image's size from 0 to 1")
    return box


_Words = Annotated[
    list[Annotated[str, AfterValidator(_has_letters)]],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]


class Slot(Strict):
    """Says where one field of a form is. With no `after`, it is read only from a JSON answer."""

    after: _Words = Field(default_factory=list)  # role words that the value follows
    before: _Words = Field(default_factory=list)  # words that follow it, where no mark does
    box: Annotated[list[float], AfterValidator(_is_box)] | None = None
    page: PositiveInt = 1  # of the box
    kind: str = PERSON
    optional: bool = False  # if so, a document may lack it
    headings: _Words = Field(default_factory=list)  # printed words that are never its value


Form = dict[str, Slot]
_FORM = TypeAdapter(Annotated[Form, Field(min_length=1)])
_FORMS = TypeAdapter(dict[str, Annotated[Form, Field(min_length=1)]])


def read_template(path: Path) -> list[Form]:
    """Reads a file that holds the fields of one form, or several forms by name."""
    document = read_yaml(path)
    if not isinstance(document, dict):
        raise UserError(
            f"{path}: a template maps field names to their places, as in `buyer: {{after: 買受人}}`"
        )
    with refusing(path):
        if any(map(_is_form, document.values())):
            forms = list(_FORMS.validate_python(document).values())
        else:
            forms = [_FORM.validate_python(document)]
    try:
        return [{name: _with_read_kind(name, slot) for name, slot in form.items()} for form in forms]
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def captions_of(form: Form) -> Captions:
    return {name: Caption(tuple(slot.after), tuple(slot.before), slot.kind) for name, slot in form.items()}


def _with_read_kind(name: str, slot: Slot) -> Slot:
    """Reads the kind as labels have it. Another word for a person would switch off the known-name check."""
    kind = read_kind(name, slot.kind)
    if kind != PERSON and _MEANS_PERSON.fullmatch(kind):
        raise UserError(f"field {name}: {unknown('kind', kind, [PERSON])}")
    return slot.model_copy(update={"kind": kind})


def _is_form(entry: Any) -> bool:
    return isinstance(entry, dict) and any(isinstance(value, dict) for value in entry.values())
