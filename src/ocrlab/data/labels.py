"""The one way in for labels and predictions, whatever their format."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ocrlab.data.formats import read_records
from ocrlab.data.formats.base import (
    ANSWER_COLUMNS,
    IMAGE_COLUMNS,
    LABEL_COLUMNS,
    SPACE,
    Reading,
    Record,
    column_key,
    is_file_name,
    quoted,
)
from ocrlab.data.formats.folder import label_files, list_files, read_folder, read_text
from ocrlab.data.formats.parquet import has_images
from ocrlab.data.matching import match_files, match_rows
from ocrlab.errors import UserError, refuse
from ocrlab.sample import Sample
from ocrlab.scoring.surrogates import SURROGATE

MAX_LABEL_LENGTH = 200_000
_ANNOTATIONS = ("fields", "name_gt", "name_span")
_DETECTION = re.compile(r'\[\s*\{\s*"(transcription|points)"')


@dataclass(frozen=True)
class Matched:
    answers: list[str | None]  # in the samples' order; None where the prediction is missing
    surplus: int


def label_reading(encoding: str | None = None, image: str | None = None, text: str | None = None) -> Reading:
    return Reading(encoding, (image,) if image else IMAGE_COLUMNS, (text,) if text else LABEL_COLUMNS)


def read_labels(
    path: Path | Sequence[Path],
    encoding: str | None = None,
    *,
    image_column: str | None = None,
    text_column: str | None = None,
    check_image: Callable[[Sample], str | None] = lambda sample: None,
) -> list[Sample]:
    """The samples of a file, a folder or parquet shards. One error lists all of their problems."""
    files = label_files(path) if isinstance(path, Path) else path
    reading = label_reading(encoding, image_column, text_column)
    samples, places = [], []
    for image, record in _named(_label_records(files, reading), reading):
        try:
            samples.append(sample := _sample(image, record))
            places.append(record.place)
            if problem := check_image(sample):
                raise UserError(problem)
        except UserError as error:
            reading.problems.append(f"{record.place}: {error}")
    reading.problems += _stray_rows(samples, places)
    place = files[0] if len(files) == 1 else files[0].parent
    _refuse(place, reading)
    if not samples:
        raise UserError(f"{place} holds no samples")
    return samples


def read_predictions(path: Path, samples: Sequence[Sample], encoding: str | None = None) -> Matched:
    """Each sample's answer, from a table or a folder of text files."""
    reading = Reading(encoding, text_columns=ANSWER_COLUMNS)
    if path.is_dir():
        files = {normalize("NFC", name): name for name in list_files(path)}
        chosen, surplus = match_files(samples, files, reading.problems)
        answers = [read_text(path / files[name], reading) if name else None for name in chosen]
        given: Iterable[str] = files
    else:
        given = rows = _answers(read_records(path, reading), reading)
        chosen, surplus = match_rows(samples, rows, reading.problems)
        answers = [rows[name] if name else None for name in chosen]
    _refuse(path, reading)
    if not any(chosen):
        found = f"its first is for {quoted(first)}" if (first := next(iter(given), None)) else "it is empty"
        raise UserError(f"{path}: no prediction matches a label, such as {quoted(samples[0].image)}; {found}")
    return Matched(answers, surplus)


def suggested_task(samples: Sequence[Sample]) -> str:
    if "page" in samples[0].annotation:
        return "pages"
    return "names" if any(sample.annotation for sample in samples) else "text"


def _label_records(files: Sequence[Path], reading: Reading) -> Iterable[Record]:
    if files[0].is_dir():
        return read_folder(files[0], reading)
    if len(files) == 1 and not has_images(files[0], reading):
        return read_records(files[0], reading)
    records = [
        record._replace(place=f"{file.name}, {record.place}") if len(files) > 1 else record
        for file in files
        for record in read_records(file, reading)
    ]
    names = {record.image for record in records if isinstance(record.image, str) and record.image}
    if len(names) < len(records) and has_images(files[0], reading):
        # Stored images often have no name, or one that is not their own.
        return [record._replace(image=f"row-{number}") for number, record in enumerate(records, 1)]
    return records


def _named(records: Iterable[Record], reading: Reading) -> Iterator[tuple[str, Record]]:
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


def _sample(image: str, record: Record) -> Sample:
    if not isinstance(text := record.text, str):
        raise UserError(_not_text(image, text))
    if len(text) > MAX_LABEL_LENGTH:
        raise UserError(f"the label has {len(text):,} characters; the limit is {MAX_LABEL_LENGTH:,}")
    if _DETECTION.match(text):
        raise UserError("a PaddleOCR detection label. Give each image its text, as in recognition labels")
    attributes, annotation = _split_columns(record.other)
    stored = [text, *attributes, *attributes.values(), _as_json(annotation) if annotation else ""]
    if SURROGATE.search("".join(stored)):
        raise UserError("half of a surrogate pair, such as \\ud83d, is no character")
    return Sample(image, text, attributes, record.annotation or annotation)


def _split_columns(other: Mapping[str, Any]) -> tuple[dict[str, str], dict[str, Any]]:
    attributes, annotation = {}, {}
    for name, value in other.items():
        if isinstance(value, str):
            value = value.strip(SPACE)
        if value is None or value == "":
            continue
        if (key := column_key(name)) in _ANNOTATIONS:
            annotation[key] = _parsed(key, value) if isinstance(value, str) and key != "name_gt" else value
        else:
            text = _as_json(value) if isinstance(value, bool | list | dict) else str(value)
            attributes[key if key == "group" else name] = normalize("NFC", text)
    return attributes, annotation


def _parsed(column: str, cell: str) -> Any:
    try:
        return json.loads(cell)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{column} is not valid JSON: {quoted(cell)}") from error


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _not_text(image: str, value: object) -> str:
    if value is None:
        return f'no text for {quoted(image)}. An empty one is "" in JSON, and an empty cell in a table'
    return f"the text for {quoted(image)} is {value!r:.40}, not a string"


def _stray_rows(samples: Sequence[Sample], places: Sequence[str]) -> list[str]:
    """Among file names, a title, a total or a header in other words would pass for a sample."""
    strays = [index for index, sample in enumerate(samples) if not is_file_name(sample.image)]
    if len(strays) > len(samples) / 2 or not places[:1] or not places[0].startswith("line"):
        return []
    return [
        f"{places[index]}: {quoted(samples[index].image)} is no file name. "
        "Remove a title or a total; a header must name the columns image and text"
        for index in strays
    ]


def _answers(records: Iterable[Record], reading: Reading) -> dict[str, str | None]:
    answers: dict[str, str | None] = {}
    for image, record in _named(records, reading):
        if "prediction" in map(column_key, record.other):
            reading.problems.append("both 'text' and 'prediction' could hold the answers. Rename one")
            break
        if record.text is None or isinstance(record.text, str):
            answers[image] = record.text
        else:
            reading.problems.append(f"{record.place}: {_not_text(image, record.text)}")
    return answers


def _refuse(place: Path, reading: Reading) -> None:
    def line(problem: str) -> int:
        return int(match[1]) if (match := re.match(r"line (\d+)", problem)) else 0

    refuse(place, sorted(reading.problems, key=line))
