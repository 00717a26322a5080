"""Holds what the formats share: rows, problems, column names and decoding."""

import codecs
import posixpath
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TextIO
from unicodedata import normalize

from ocrlab.errors import UserError, refuse
from ocrlab.records import Sample
from ocrlab.scoring.postprocess import SURROGATE

IMAGE_COLUMNS = ("image", "file_name", "filename", "image_path", "path")
LABEL_COLUMNS = ("text", "text_gt", "label")
ANSWER_COLUMNS = ("text", "prediction")
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".avif", ".jp2"),
    *(".pbm", ".pgm", ".ppm", ".heic", ".heif", ".pdf"),
)
FIELDS = "fields"  # the column, and the key of an annotation, that lists a document's fields
SPACE = " \t\r\n\u3000\xa0\ufeff"  # files that were joined have a BOM in the middle
# Beside one of these, a column named `label` may hold a region's class.
_TEXT_LIKE = re.compile(
    r"(ocr|gt|rec|label)?[ _]?(transcript(ion)?s?|texts?|txt|words?|sentence|content|string|value)"
    r"|ground[ _]?truth|gt|truth|caption|utf8_string|文字|文本|[內内]容|正解|[轉转][錄录寫写]"
)
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DOCUMENTS = (".pdf", ".tif", ".tiff")
_PAGE = re.compile(
    rf"(.*(?:{'|'.join(map(re.escape, _DOCUMENTS))}))(?:#page=(\d{{1,9}}))?", re.IGNORECASE | re.DOTALL
)
_FILE_NAME = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,4}(#page=\d+)?\s*$")


class Location(NamedTuple):
    """Says where in a file or a folder something is."""

    line: int = 0  # 0 where there are no lines
    name: str = ""  # such as "row 3", or a file's name

    def __str__(self) -> str:
        if self.line and self.name:
            return f"line {self.line}, {self.name}"
        return f"line {self.line}" if self.line else self.name


class Problem(NamedTuple):
    location: Location
    message: str

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" if any(self.location) else self.message


class InputRow(NamedTuple):
    """Holds one label or prediction as the file gives it, before any check."""

    location: Location
    image: object  # a path, or a list of the pages' paths
    text: object
    other: Mapping[str, Any] = {}  # the remaining columns
    annotation: Mapping[str, Any] = {}  # a task's own format may give it whole
    id: str | None = None  # likewise; by default the image names the sample


def input_row(location: Location, cells: dict[str, Any], columns: tuple[str, str]) -> InputRow:
    """Builds a row from its cells, given the names of the image's and the text's column."""
    image, text = (cells.pop(name, None) if name else None for name in columns)
    return InputRow(location, image, text, cells)


@dataclass
class ReadContext:
    """Says how to read a file, and collects all that was found wrong with it."""

    encoding: str | None = None
    image_columns: tuple[str, ...] = IMAGE_COLUMNS
    text_columns: tuple[str, ...] = LABEL_COLUMNS
    fields: tuple[str, ...] = ()  # a table with one of these columns needs none for the text
    problems: list[Problem] = field(default_factory=list)
    unmatched: set[str] = field(default_factory=set)  # the columns of a file that lacks the wanted ones

    @property
    def is_answers(self) -> bool:
        return self.text_columns[: len(ANSWER_COLUMNS)] == ANSWER_COLUMNS

    def find_columns(self, names: Iterable[str]) -> tuple[str, str] | None:
        """Returns the image's and the text's column, as the file spells them.

        In a table of fields, either may be absent, and is then "". One that the user named may not.
        """
        spelt = {column_key(name): name for name in names}
        fields = spelt.keys() & set(map(column_key, self.fields))
        image, text = found = (
            self._first(self.image_columns, spelt, fields),
            self._first(self.text_columns, spelt, () if self.is_answers else fields),
        )
        if image and text:
            rivals = [spelt[key] for key in spelt if _TEXT_LIKE.fullmatch(key) and key not in fields]
            if rivals and column_key(text) == "label" and len(self.text_columns) > 1:
                advice = "Say which: --text-column, or source.columns"
                self.report(Location(), f"both {text!r} and {rivals[0]!r} could hold the text. {advice}")
            return found
        lacks_named = (not image and len(self.image_columns) == 1) or (
            not text and len(self.text_columns) == 1
        )
        is_data = not image and any(map(is_image_name, spelt))
        return found if fields and not lacks_named and not is_data else None

    def header_fit(self, names: Sequence[str]) -> int:
        """Counts the wanted columns of a row that may be the header. A title may name one field too."""
        if not (columns := self.find_columns(names)):
            return 0
        return sum(map(bool, columns)) + len(set(map(column_key, names)) & set(map(column_key, self.fields)))

    @staticmethod
    def _first(wanted: Sequence[str], spelt: Mapping[str, str], taken: Collection[str]) -> str:
        keys = (key for key in map(column_key, wanted) if key not in taken or len(wanted) == 1)
        return next((spelt[key] for key in keys if key in spelt), "")

    def no_columns(self, names: Iterable[str]) -> str:
        self.unmatched.update(names := list(names))
        found = ", ".join(map(quoted, names[:12])) or "none"
        image, text = self.image_columns[0], self.text_columns[0]
        fields = ", ".join(quoted(name) for name in self.fields[:12] if name != FIELDS)
        wanted = f"'{image}' and '{text}'" + (f" or the fields' ({fields})" if fields else "")
        message = f"it needs the columns {wanted}, and has {found}. Name them so"
        if self.is_answers:
            return message
        message += ", or say which they are: --image-column and --text-column, or source.columns"
        spelt = {column_key(name): name for name in names}
        if fields or self._first(self.text_columns, spelt, ()) or len(names) < 2:
            return message
        files = self._first(self.image_columns, spelt, ()) or names[0]
        options = " ".join(f"--field {shlex.quote(f'{it}=KIND')}" for it in names[:12] if it and it != files)
        return (
            f"{message}. If the columns hold fields' values, name those to score: {options}, "
            "where KIND is person, organisation, amount, date, id, address or a word of your own"
        )

    def report(self, location: Location, message: str) -> None:
        self.problems.append(Problem(location, message))

    def refuse(self, path: Path) -> None:
        """Raises one error for all the problems, if there are any, in the order of their lines."""
        refuse(
            path, [str(it) for it in sorted(dict.fromkeys(self.problems), key=lambda it: it.location.line)]
        )


@dataclass(frozen=True)
class Matched:
    answers: list[str | None]  # in the samples' order; None where the prediction is missing
    surplus: int  # how many predictions fit no sample


class OwnFormat(ABC):
    """Reads labels that are no table, such as a benchmark's own JSON or its folders."""

    file_names: tuple[str, ...] = ()  # its label files' usual names in lower case, to find them in a folder
    image_folder: str | None = None  # where images lie if not beside the labels; a hub set keeps them there

    @abstractmethod
    def recognises(self, path: Path, encoding: str | None) -> bool:
        """Tells from a quick look whether a file or a folder is in this format."""

    @abstractmethod
    def read(self, path: Path, context: ReadContext) -> Iterator[InputRow]:
        """Yields a row for each sample, and reports what is wrong to the context."""

    def read_answers(self, path: Path, samples: Sequence[Sample], context: ReadContext) -> Matched | None:
        """Reads predictions in the format's own layout. With None, they are read as a table or text files."""
        return None


@dataclass(frozen=True)
class LabelFormat:
    """Says how a task's labels are read. The columns that it does not name become attributes."""

    columns: tuple[str, ...] = ()  # go into a sample's annotation as they are; in lower case
    json_columns: tuple[str, ...] = ()  # likewise, but a table's cell holds them as JSON
    text_columns: tuple[str, ...] = LABEL_COLUMNS  # the first that a file has is the label
    own: OwnFormat | None = None
    # Turns a table's rows into the task's own, where naming columns is not enough.
    prepare_rows: Callable[[Iterable[InputRow], ReadContext], Iterable[InputRow]] | None = None
    takes_fields: bool = False  # labels and answers may be fields' values, with no text

    def recognises(self, columns: Iterable[str]) -> bool:
        """Tells whether a table with these columns is meant for the task."""
        return not {*self.columns, *self.json_columns}.isdisjoint(map(column_key, columns))

    @property
    def own_formats(self) -> list[OwnFormat]:
        return [self.own] if self.own else []

    def own_format_of(self, path: Path, encoding: str | None) -> OwnFormat | None:
        return self.own if self.own and self.own.recognises(path, encoding) else None


TABLE = LabelFormat()  # images and their texts, with no annotation


def column_key(name: str) -> str:
    return name.strip(SPACE).casefold()


def file_of(page: str) -> str:
    """Returns the file that holds a page: `a.pdf` for `a.pdf#page=2`."""
    return match[1] if "#" in page and (match := _PAGE.fullmatch(page)) else page


def pages_by_file(pages: Iterable[str]) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    for page in pages:
        files.setdefault(file_of(page), []).append(page)
    return files


def is_document(page: str) -> bool:
    """Says whether the name is of a kind of file that may have several pages."""
    return file_of(page).lower().endswith(_DOCUMENTS)


def is_named_pdf(page: str) -> bool:
    return file_of(page).lower().endswith(".pdf")


def is_file_name(name: str) -> bool:
    return bool(_FILE_NAME.search(name))


def is_image_name(name: str) -> bool:
    return name.strip(SPACE).partition("#page=")[0].lower().endswith(IMAGE_SUFFIXES)


def is_archive(path: Path) -> bool:
    return path.is_file() and path.name.lower().endswith(_ARCHIVES)


def quoted(value: str) -> str:
    return repr(value if len(value) <= 80 else value[:77] + "...")


def codec(encoding: str | None) -> str:
    try:
        "".encode(encoding or "utf-8")
    except LookupError as error:
        raise UserError(f"unknown encoding '{encoding}'. Try big5, gb18030, utf-16 or cp1252.") from error
    name = codecs.lookup(encoding or "utf-8").name
    return "utf-8-sig" if name == "utf-8" else name


class WrongEncodingError(UserError):
    def __init__(self, path: Path, encoding: str | None) -> None:
        where = ""
        with path.open(encoding=codec(encoding), errors="replace") as file, suppress(UnicodeError):
            where = next((f", line {n}" for n, line in enumerate(file, 1) if "\ufffd" in line), "")
        super().__init__(
            f"{path}{where}: not {encoding or 'UTF-8'} text. Save it as UTF-8, or state its encoding, as in "
            "cp950 (Windows' big5) or utf-16: --encoding, --predictions-encoding, `encoding` in params.yaml."
        )


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """Opens a text file in the stated encoding. CRLF and CR are read as LF."""
    try:
        with path.open(encoding=codec(encoding)) as file:
            yield file
    except UnicodeError as error:
        raise WrongEncodingError(path, encoding) from error


def clean_name(name: object) -> str:
    """Returns an image's path or a sample's id in one spelling."""
    if not isinstance(name, str | None):
        raise UserError(f"the image is {name!r:.40}, not a path")
    if not (name := (name or "").strip(SPACE)):
        raise UserError("no image is named")
    if "\0" in name or SURROGATE.search(name):
        raise UserError(f"the name {quoted(name)} is not in the stated encoding")
    return posixpath.normpath(normalize("NFC", name).replace("\\", "/"))


def not_text(image: str, value: object) -> str:
    if value is None:
        return f'no text for {quoted(image)}. An empty one is "" in JSON, and an empty cell in a table'
    return f"the text for {quoted(image)} is {value!r:.40}, not a string"
