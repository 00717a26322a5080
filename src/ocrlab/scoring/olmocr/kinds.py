"""Defines the eight kinds of test. Their fields are the keys of the benchmark's JSON."""

from typing import Annotated, Any, Literal, get_args

import msgspec

from ocrlab.errors import UserError, unknown
from ocrlab.scoring.olmocr.text import normalise

Count = Annotated[int, msgspec.Meta(ge=0)]
RELATIONS = ("up", "down", "left", "right", "top_heading", "left_heading")
MAX_PAGE = 10_000


class _Test(msgspec.Struct, tag_field="type", tag=str.lower, kw_only=True, frozen=True):
    pdf: str
    page: Annotated[int, msgspec.Meta(ge=1, le=MAX_PAGE)]
    id: Annotated[str, msgspec.Meta(min_length=1)]
    max_diffs: Count = 0
    checked: Any = None
    url: Any = None

    @property
    def type(self) -> str:
        return type(self).__name__.lower()


class Present(_Test, frozen=True):
    text: str
    case_sensitive: bool = True
    first_n: Count = 0
    last_n: Count = 0


class Absent(Present, frozen=True):
    pass


class Order(_Test, frozen=True):
    before: str
    after: str


class Table(_Test, frozen=True):
    cell: str
    up: str = ""
    down: str = ""
    left: str = ""
    right: str = ""
    top_heading: str = ""
    left_heading: str = ""
    ignore_markdown_tables: bool = False


class Baseline(_Test, frozen=True):
    max_length: Count | None = None
    max_length_skips_image_alt_tags: bool = False
    max_repeats: Count = 30
    check_disallowed_characters: bool | None = None  # None: as the benchmark's entry says


class Math(_Test, frozen=True):
    math: str
    ignore_dollar_delimited: bool = False


class Format(_Test, frozen=True):
    text: str
    format: Literal["heading", "bold", "italic"]
    case_sensitive: bool = True


class Footnote(_Test, frozen=True):
    marker: str
    appears_before_marker: str | None = None
    appears_after_marker: str | None = None


Test = Present | Absent | Order | Table | Baseline | Math | Format | Footnote
KINDS: dict[str, type[Test]] = {kind.__name__.lower(): kind for kind in get_args(Test)}
# A null in one of these is false, whatever its default.
_SWITCHES = (
    "case_sensitive",
    "check_disallowed_characters",
    "ignore_dollar_delimited",
    "ignore_markdown_tables",
    "max_length_skips_image_alt_tags",
)
_NEVER_BLANK = ("text", "before", "after", "appears_before_marker", "appears_after_marker")


def parse_test(given: object) -> Test:
    """Builds a test from its JSON object, or raises a `UserError` that says what is wrong with it."""
    if not isinstance(given, dict):
        raise UserError("a test is a JSON object, with pdf, page, id and type")
    if "type" not in given:
        raise UserError(f"it has no `type`, which is one of {', '.join(KINDS)}")
    if not (kind := KINDS.get(str(given["type"]))):
        raise UserError(unknown("type", str(given["type"]), KINDS))
    for key in given:
        if key != "type" and key not in kind.__struct_fields__:
            raise UserError(unknown("field", key, kind.__struct_fields__))
    values = {key: it for key, it in given.items() if it is not None}
    values |= {key: False for key in _SWITCHES if key in given and given[key] is None}
    try:
        test: Test = msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        raise UserError(str(error).replace("$.", "").replace("Object missing", "it lacks the")) from error
    if problem := _problem(test):
        raise UserError(problem)
    return test


def _problem(test: Test) -> str | None:
    for key in _NEVER_BLANK:
        if (text := getattr(test, key, None)) is not None and not normalise(text).strip():
            return f"`{key}` is blank"
    match test:
        case Order() if test.max_diffs > min(len(normalise(test.before)), len(normalise(test.after))) // 2:
            return "`max_diffs` is more than half the length of `before` or `after`"
        case Math() if not test.math.strip():
            return "`math` is blank"
        case Footnote() if not test.marker or " " in test.marker:
            return "`marker` is empty, or has a space"
    return None
