"""What the formats share: records, column names and decoding."""

import codecs
import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
SPACE = " \t\r\n\u3000\xa0\ufeff"  # files that were joined have a BOM in the middle
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_FILE_NAME = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,4}\s*$")


class Record(NamedTuple):
    place: str  # such as "line 7"
    image: object
    text: object
    other: Mapping[str, Any] = {}  # the remaining columns
    annotation: Mapping[str, Any] = {}


@dataclass
class Reading:
    """How to read a file, and all that was found wrong with it."""

    encoding: str | None = None
    image_columns: tuple[str, ...] = IMAGE_COLUMNS
    text_columns: tuple[str, ...] = LABEL_COLUMNS
    problems: list[str] = field(default_factory=list)
    unmatched: set[str] = field(default_factory=set)  # the columns of a file that lacks the wanted ones

    def find_columns(self, names: Iterable[str]) -> tuple[str, str] | None:
        """The image's and the text's column, as the file spells them."""
        spelt = {column_key(name): name for name in names}
        image, text = (
            next((spelt[key] for key in map(column_key, wanted) if key in spelt), None)
            for wanted in (self.image_columns, self.text_columns)
        )
        return None if image is None or text is None else (image, text)

    def no_columns(self, names: Iterable[str]) -> str:
        self.unmatched.update(names := list(names))
        found = ", ".join(map(quoted, names[:12])) or "none"
        options = ", or say which they are: --image-column and --text-column, or source.columns"
        return (
            f"it needs the columns '{self.image_columns[0]}' and '{self.text_columns[0]}', and has {found}. "
            f"Name them so{options * (self.text_columns != ANSWER_COLUMNS)}"
        )

    def record(self, place: str, values: dict[str, Any], columns: tuple[str, str]) -> Record:
        return Record(place, values.pop(columns[0], None), values.pop(columns[1], None), values)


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
    def read(self, path: Path, reading: Reading) -> Iterator[Record]:
        """Yields a record for each sample, and reports what is wrong to `reading`."""

    def read_answers(self, path: Path, samples: Sequence[Sample], reading: Reading) -> Matched | None:
        """Reads predictions in the format's own layout. With None, they are read as a table or text files."""
        return None


@dataclass(frozen=True)
class LabelFormat:
    """Says how a task's labels are read. The columns that it does not name become attributes."""

    columns: tuple[str, ...] = ()  # go into a sample's annotation as they are; in lower case
    json_columns: tuple[str, ...] = ()  # likewise, but a table's cell holds them as JSON
    text_columns: tuple[str, ...] = LABEL_COLUMNS  # the first that a file has is the label
    own: OwnFormat | None = None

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


def is_file_name(name: str) -> bool:
    return bool(_FILE_NAME.search(name))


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
    """CRLF and CR are read as LF."""
    try:
        with path.open(encoding=codec(encoding)) as file:
            yield file
    except UnicodeError as error:
        raise WrongEncodingError(path, encoding) from error


def named(records: Iterable[Record], reading: Reading) -> Iterator[tuple[str, Record]]:
    """Records with their images' names in one spelling, each name once."""
    seen: dict[str, str] = {}
    for record in records:
        if not isinstance(record.image, str | None):
            reading.problems.append(f"{record.place}: the image is {record.image!r:.40}, not a path")
        elif not (name := (record.image or "").strip(SPACE)):
            reading.problems.append(f"{record.place}: no image is named")
        elif "\0" in name or SURROGATE.search(name):
            reading.problems.append(f"{record.place}: the name {quoted(name)} is not in the stated encoding")
        elif (name := posixpath.normpath(normalize("NFC", name).replace("\\", "/"))) in seen:
            reading.problems.append(f"{record.place}: {name} is listed twice, first at {seen[name]}")
        else:
            seen[name] = record.place
            yield name, record


def not_text(image: str, value: object) -> str:
    if value is None:
        return f'no text for {quoted(image)}. An empty one is "" in JSON, and an empty cell in a table'
    return f"the text for {quoted(image)} is {value!r:.40}, not a string"


def refuse_problems(place: Path, reading: Reading) -> None:
    def line(problem: str) -> int:
        return int(match[1]) if (match := re.match(r"line (\d+)", problem)) else 0

    refuse(place, sorted(reading.problems, key=line))
