"""Says what each defence sends to review, and reads the known-name list. No defence changes a value."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from rapidfuzz import fuzz, process

from ocrlab.data.formats.base import SPACE, Location, ReadContext, WrongEncodingError, open_text
from ocrlab.data.formats.delimited import quoted_table
from ocrlab.data.formats.workbook import WORKBOOK_SUFFIXES, largest_sheet, read_sheets, sheet_table
from ocrlab.errors import UserError
from ocrlab.guards.finding import Values, find_values
from ocrlab.scoring.explain import KINDS, UNREADABLE, explain, narrow, readings, simplified
from ocrlab.scoring.names.fields import PERSON, clean
from ocrlab.scoring.names.letters import bare
from ocrlab.tasks.template import Form

_NAME_COLUMNS = ("name", "姓名")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # Excel's
_HEADER = re.compile(r'[,;]"?(?:name|姓名)"?\s*(?:[,;]|$)|^"?(?:name|姓名)"?[,;]', re.IGNORECASE)
# `Smith, John` is one name, but a Chinese name has no such mark beside it.
_SEVERAL = re.compile(r"[\u3400-\u9fff]\s*[,;，；、]\s*\w|\w\s*[,;，；、]\s*[\u3400-\u9fff]")
_OUTER_MARKS = re.compile(r"\A[^\w-]+|\W+\Z")
_CLOSE_RATIO = 50  # one character of two
_WEIGHED, _SUGGESTED = 20, 3


class KnownNames:
    """Holds the business's own list of names, and finds those that are close to another name."""

    def __init__(self, names: Iterable[str]) -> None:
        self._listed = {bare(name): name.strip() for name in names if name.strip()}

    def __contains__(self, name: str) -> bool:
        return bare(name) in self._listed

    def close_to(self, name: str) -> list[str]:
        """Returns listed names that sound the same or share half the characters, the likeliest first."""
        name = bare(name)
        plain = simplified(name)
        # Half its characters are shared only if one of its rarer half is.
        postings = sorted((self._by_character.get(character, []) for character in plain), key=len)
        sharing = list(chain.from_iterable(postings[: len(plain) // 2 + 1]))
        spelt = process.extract(plain, sharing, scorer=fuzz.ratio, score_cutoff=_CLOSE_RATIO, limit=_WEIGHED)
        close = {*(match[0] for match in spelt), *self._sounding_like(plain)}
        listed = [form for match in close for form in self._by_plain[match]]

        def unlikeliness(other: str) -> tuple[bool, float, int, str]:
            kind = explain(other, name) or KINDS[0]
            return kind == "unrelated", -fuzz.ratio(plain, simplified(other)), KINDS.index(kind), other

        return [self._listed[other] for other in sorted(listed, key=unlikeliness)[:_SUGGESTED]]

    def _sounding_like(self, plain: str) -> list[str]:
        stems = [""]
        for character in plain:
            alike = sorted(
                {character}.union(*(self._by_reading.get(sound, ()) for sound in readings(character)))
            )
            stems = [longer for stem in stems for other in alike if (longer := stem + other) in self._stems]
        whole = [stem for stem in stems if stem in self._by_plain]
        return [match[0] for match in process.extract(plain, whole, scorer=fuzz.ratio, limit=_WEIGHED)]

    # The indexes are built when the first unlisted name is met.
    @cached_property
    def _by_plain(self) -> dict[str, list[str]]:
        forms = defaultdict(list)
        for name in self._listed:
            forms[simplified(name)].append(name)
        return dict(forms)

    @cached_property
    def _by_character(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self._by_plain:
            for character in set(name):
                names[character].append(name)
        return dict(names)

    @cached_property
    def _by_reading(self) -> dict[str, set[str]]:
        characters = defaultdict(set)
        for character in self._by_character:
            for sound in readings(character):
                characters[sound].add(character)
        return dict(characters)

    @cached_property
    def _stems(self) -> set[str]:
        return {name[:size] for name in self._by_plain for size in range(1, len(name) + 1)}


def read_known_names(path: Path, encoding: str | None = None) -> KnownNames:
    """Reads a table's column headed `name` or 姓名, as label files are read, or else a name on each line."""
    # The name stands for both the image and the text of a label.
    context = ReadContext(encoding, _NAME_COLUMNS, _NAME_COLUMNS)
    names = (_names_in_sheet if path.suffix.lower() in WORKBOOK_SUFFIXES else _names_in_text)(path, context)
    context.refuse(path)
    if not any(names):
        raise UserError(f"{path} holds no names")
    return KnownNames(names)


def _names_in_sheet(path: Path, context: ReadContext) -> list[str]:
    sheets = read_sheets(path)
    if (records := sheet_table(path, sheets, context)) is not None:
        return [clean(str(record.image)).strip(SPACE) for record in records]
    if len(sheets) > 1:
        raise UserError(f"{path} has several sheets. Head the column with the names `name` or 姓名.")
    rows = largest_sheet(path, sheets)
    return [_lone_cell(number, clean("\t".join(cells)), "\t", context) for number, cells in rows]


def _names_in_text(path: Path, context: ReadContext) -> list[str]:
    encoding = context.encoding
    try:
        with open_text(path, encoding) as file:
            lines = [clean(line) for line in file]
    except WrongEncodingError as error:
        raise UserError(
            f"{path} is not {encoding or 'UTF-8'}. Save it as UTF-8, or set guards.encoding, such as big5."
        ) from error
    except UserError as error:
        raise UserError(f"guards.encoding: {error}") from error
    is_plain_list = path.suffix.lower() == ".txt" and not any(map(_HEADER.search, lines))
    separators = "\t" if is_plain_list else "\t,;"
    if lines and (stated := _SEPARATOR_LINE.fullmatch(lines[0])):
        separators, lines[0] = stated[1], "\n"
    if (records := quoted_table(lines, separators, context)) is None:
        return [_lone_cell(number, line, separators, context) for number, line in enumerate(lines, 1)]
    return [str(record.image).strip(SPACE) for record in records]


def _lone_cell(number: int, line: str, separators: str, context: ReadContext) -> str:
    cell = line.strip(SPACE + separators)
    if quoted := re.fullmatch(r'"((?:[^"]|"")*)"', cell):
        return quoted[1].replace('""', '"')
    if not context.problems and (any(mark in cell for mark in separators) or _SEVERAL.search(cell)):
        advice = "Head the one with the names `name` or 姓名, or put one name on each line."
        context.report(Location(number), f"it has several columns. {advice}")
    return cell


@dataclass(frozen=True)
class Doubt:
    """Gives the reason why a person should look at a field. It is one line of the review queue."""

    field: str
    value: str
    reason: str
    suggestion: str = ""


@dataclass(frozen=True)
class Document:
    """Holds one document's answer, the form that fits it, and the values found in it."""

    image: str
    answer: str
    form: Form
    values: Values
    pages: tuple[str, ...] = ()  # their names in a job
    is_whole: bool = True  # False if the answer for a page failed or was cut off

    def legible(self) -> Iterator[tuple[str, str]]:
        """Gives the fields' names and values, less those that `missing` reports."""
        for name, values in self.values.items():
            yield from ((name, value) for value in values if not UNREADABLE.search(value))


def missing(document: Document) -> Iterator[Doubt]:
    """Doubts the fields that are absent or marked as unreadable. Every defence sends these to review."""
    if not document.is_whole:
        yield Doubt("", "", "the answer for a page failed or was cut off")
    # Where no field at all is found, the answer may be blank or of another kind of document.
    shows_any = any(document.values.values())
    for name, values in document.values.items():
        if not values and not (document.form[name].optional and shows_any):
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
        has_box = document.form[name].box is not None
        if name not in second and not has_box:
            yield Doubt(name, value, "not checked: the model is its own second reader, and there is no box")
            continue
        text = second.get(name, "")  # the document may lack the box's page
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
