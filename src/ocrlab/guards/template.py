"""The user's template: which fields to guard, and where they are on each form."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter

from ocrlab._util.validation import Strict, refusing
from ocrlab.errors import UserError
from ocrlab.params import read_yaml
from ocrlab.scoring.names.fields import PERSON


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
    """One field of a form. With no `after`, it is read only from a JSON answer."""

    after: _Words = Field(default_factory=list)  # role words that the value follows
    before: _Words = Field(default_factory=list)  # words that follow it, where no mark does
    box: Annotated[list[float], AfterValidator(_is_box)] | None = None
    kind: str = PERSON


Form = dict[str, Slot]
_FORM = TypeAdapter(Annotated[Form, Field(min_length=1)])
_FORMS = TypeAdapter(dict[str, Annotated[Form, Field(min_length=1)]])


def read_template(path: Path) -> list[Form]:
    """The file holds the fields of one form, or several forms by name."""
    document = read_yaml(path)
    if not isinstance(document, dict):
        raise UserError(
            f"{path}: a template maps field names to their places, as in `buyer: {{after: 買受人}}`"
        )
    with refusing(path):
        if any(map(_is_form, document.values())):
            return list(_FORMS.validate_python(document).values())
        return [_FORM.validate_python(document)]


def _is_form(entry: Any) -> bool:
    return isinstance(entry, dict) and any(isinstance(value, dict) for value in entry.values())
