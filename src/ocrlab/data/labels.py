"""The one way in for labels, whatever their format."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ocrlab.data.formats import read_records
from ocrlab.data.formats.base import (
    IMAGE_COLUMNS,
    SPACE,
    TABLE,
    LabelFormat,
    Reading,
    Record,
    column_key,
    is_file_name,
    named,
    not_text,
    quoted,
    refuse_problems,
)
from ocrlab.data.formats.folder import label_files, read_folder
from ocrlab.data.formats.parquet import has_images
from ocrlab.errors import UserError
from ocrlab.records import Sample
from ocrlab.scoring.postprocess import SURROGATE

MAX_LABEL_LENGTH = 200_000
_DETECTION = re.compile(r'\[\s*\{\s*"(transcription|points)"')


class LabelError(UserError):
    """Lists what is wrong with labels. If a wanted column is missing, it holds those that are there."""

    def __init__(self, message: str, columns: set[str]) -> None:
        super().__init__(message)
        self.columns = columns


def label_reading(
    label_format: LabelFormat, encoding: str | None, image: str | None, text: str | None
) -> Reading:
    return Reading(
        encoding, (image,) if image else IMAGE_COLUMNS, (text,) if text else label_format.text_columns
    )


def read_labels(
    path: Path | Sequence[Path],
    encoding: str | None = None,
    *,
    label_format: LabelFormat = TABLE,
    image_column: str | None = None,
    text_column: str | None = None,
    check_image: Callable[[Sample], str | None] = lambda sample: None,
) -> list[Sample]:
    """The samples of a file, a folder or parquet shards. One error lists all of their problems."""
    files = label_files(path, own=label_format.own_formats) if isinstance(path, Path) else path
    reading = label_reading(label_format, encoding, image_column, text_column)
    samples, places = [], []
    own = label_format.own_format_of(files[0], encoding)
    records = own.read(files[0], reading) if own else _label_records(files, reading)
    for image, record in named(records, reading):
        try:
            samples.append(sample := _sample(image, record, label_format))
            places.append(record.place)
            if problem := check_image(sample):
                raise UserError(problem)
        except UserError as error:
            reading.problems.append(f"{record.place}: {error}")
    reading.problems += _stray_rows(samples, places)
    place = files[0] if len(files) == 1 else files[0].parent
    try:
        refuse_problems(place, reading)
    except UserError as error:
        raise LabelError(str(error), reading.unmatched) from None
    if not samples:
        raise UserError(f"{place} holds no samples")
    return samples


def samples_of_texts(labels: Sequence[str]) -> list[Sample]:
    """Makes samples of a list of labels. Each one's id is its index."""
    if not labels:
        raise UserError("labels: the list holds no samples")
    return [_sample(str(index), Record("", None, label), TABLE) for index, label in enumerate(labels)]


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


def _sample(image: str, record: Record, label_format: LabelFormat) -> Sample:
    if not isinstance(text := record.text, str):
        raise UserError(not_text(image, text))
    if len(text) > MAX_LABEL_LENGTH:
        raise UserError(f"the label has {len(text):,} characters; the limit is {MAX_LABEL_LENGTH:,}")
    if _DETECTION.match(text):
        raise UserError("a PaddleOCR detection label. Give each image its text, as in recognition labels")
    attributes, annotation = _split_columns(record.other, label_format)
    stored = [text, *attributes, *attributes.values(), _as_json(annotation) if annotation else ""]
    if SURROGATE.search("".join(stored)):
        raise UserError("half of a surrogate pair, such as \\ud83d, is no character")
    return Sample(image, text, attributes, record.annotation or annotation)


def _split_columns(
    other: Mapping[str, Any], label_format: LabelFormat
) -> tuple[dict[str, str], dict[str, Any]]:
    attributes, annotation = {}, {}
    for name, value in other.items():
        if isinstance(value, str):
            value = value.strip(SPACE)
        if value is None or value == "":
            continue
        if (key := column_key(name)) in label_format.json_columns:
            annotation[key] = _parsed(key, value) if isinstance(value, str) else value
        elif key in label_format.columns:
            annotation[key] = value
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


def _stray_rows(samples: Sequence[Sample], places: Sequence[str]) -> list[str]:
    """Among file names, a title, a total or a header in other words would pass for a sample."""
    strays = [index for index, sample in enumerate(samples) if not is_file_name(sample.id)]
    if len(strays) > len(samples) / 2 or not places[:1] or not places[0].startswith("line"):
        return []
    return [
        f"{places[index]}: {quoted(samples[index].id)} is no file name. "
        "Remove a title or a total; a header must name the columns image and text"
        for index in strays
    ]
