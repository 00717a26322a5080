"""Reads labels as samples, whatever their format."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ocrlab.data.field_tables import as_labels, with_image_column
from ocrlab.data.formats import read_rows
from ocrlab.data.formats.annotations import plain_text
from ocrlab.data.formats.base import (
    FIELDS,
    IMAGE_COLUMNS,
    SPACE,
    TABLE,
    InputRow,
    LabelFormat,
    Location,
    ReadContext,
    clean_name,
    column_key,
    is_file_name,
    is_image_name,
    not_text,
    quoted,
)
from ocrlab.data.formats.folder import label_files, read_folder
from ocrlab.data.formats.parquet import has_images
from ocrlab.errors import UserError
from ocrlab.records import Sample
from ocrlab.scoring.postprocess import SURROGATE

MAX_LABEL_LENGTH = 200_000


class LabelError(UserError):
    """Lists what is wrong with labels. If a wanted column is missing, it holds those that are there."""

    def __init__(self, message: str, columns: set[str]) -> None:
        super().__init__(message)
        self.columns = columns


def label_context(
    label_format: LabelFormat,
    encoding: str | None,
    image: str | None,
    text: str | None,
    fields: Collection[str] = (),
) -> ReadContext:
    if fields and not label_format.takes_fields:
        raise UserError(
            "this task scores no fields. Leave out --field and source.fields, or use the names task."
        )
    # Beside fields, a column named `label` is more likely a class than the document's whole text.
    texts = tuple(name for name in label_format.text_columns if not fields or name != "label")
    return ReadContext(
        encoding,
        (image,) if image else IMAGE_COLUMNS,
        (text,) if text else texts,
        (*fields, FIELDS) if label_format.takes_fields else (),
    )


def read_labels(
    path: Path | Sequence[Path],
    encoding: str | None = None,
    *,
    label_format: LabelFormat = TABLE,
    image_column: str | None = None,
    text_column: str | None = None,
    fields: Mapping[str, str] | None = None,  # the columns that are fields, and their kinds
    names_image: Callable[[str], bool] = is_image_name,
    check_page: Callable[[str], None] = lambda page: None,  # raises UserError
) -> list[Sample]:
    """Reads the samples of a file, a folder or parquet shards. One error lists all of their problems."""
    files = label_files(path, own=label_format.own_formats) if isinstance(path, Path) else path
    context = label_context(label_format, encoding, image_column, text_column, fields or ())
    own = label_format.own_format_of(files[0], encoding)
    rows = own.read(files[0], context) if own else _table_rows(files, context)
    if context.fields and not own:
        rows = with_image_column(rows, context, names_image)
        rows = as_labels(rows, fields, context) if fields else rows
    if label_format.prepare_rows and not own:
        rows = label_format.prepare_rows(rows, context)
    samples = []
    found_at: dict[str, Location] = {}
    for row, pages, sample_id in _identified(rows, context):
        try:
            if sample_id in found_at:
                hint = ". To let samples share an image, add an `id` column" if pages == (sample_id,) else ""
                raise UserError(f"{sample_id} is listed twice, first at {found_at[sample_id]}{hint}")
            found_at[sample_id] = row.location
            if not own and isinstance(row.text, str):
                row = row._replace(text=plain_text(row.text))
            elif row.text is None and context.fields and FIELDS in map(column_key, row.other):
                row = row._replace(text="")
            samples.append(_sample(row, sample_id, pages, label_format))
            for page in pages:
                check_page(page)
        except UserError as error:
            context.report(row.location, str(error))
    if not own:
        _check_stray_rows(samples, found_at, context, names_image)
    place = files[0] if len(files) == 1 else files[0].parent
    try:
        context.refuse(place)
    except UserError as error:
        raise LabelError(str(error), context.unmatched) from None
    if not samples:
        raise UserError(f"{place} holds no samples")
    return samples


def samples_of_texts(labels: Sequence[str]) -> list[Sample]:
    """Makes samples of a list of labels. Each one's id is its index."""
    if not labels:
        raise UserError("labels: the list holds no samples")
    rows = (InputRow(Location(), None, label) for label in labels)
    return [_sample(row, str(index), (), TABLE) for index, row in enumerate(rows)]


def _table_rows(files: Sequence[Path], context: ReadContext) -> Iterable[InputRow]:
    if files[0].is_dir():
        return read_folder(files[0], context)
    if len(files) == 1 and not has_images(files[0], context):
        return read_rows(files[0], context)
    rows = [
        row._replace(location=Location(name=f"{file.name}, {row.location}")) if len(files) > 1 else row
        for file in files
        for row in read_rows(file, context)
    ]
    names = {row.image for row in rows if isinstance(row.image, str) and row.image}
    if len(names) < len(rows) and has_images(files[0], context):
        # Stored images often have no name, or one that is not their own.
        return [row._replace(image=f"row-{number}") for number, row in enumerate(rows, 1)]
    return rows


def _identified(
    rows: Iterable[InputRow], context: ReadContext
) -> Iterator[tuple[InputRow, tuple[str, ...], str]]:
    """Yields each row with its pages and its id.

    An `id` column names the samples only where their images can't. Many files have one for another purpose.
    """
    paged = []
    for row in rows:
        try:
            images = row.image if isinstance(row.image, list) and row.image else [row.image]
            paged.append((row, tuple(map(clean_name, images))))
        except UserError as error:
            context.report(row.location, str(error))
    images_name_samples = len({pages[0] for _, pages in paged if len(pages) == 1}) == len(paged)
    has_ids = not images_name_samples and any("id" in map(column_key, row.other) for row, _ in paged)
    for row, pages in paged:
        if has_ids and row.id is None:
            other = dict(row.other)
            cells = [other.pop(name) for name in row.other if column_key(name) == "id"]
            row = row._replace(other=other, id="" if not cells or cells[0] is None else str(cells[0]))
        try:
            yield row, pages, _id_of(row, pages)
        except UserError as error:
            context.report(row.location, str(error))


def _id_of(row: InputRow, pages: tuple[str, ...]) -> str:
    if row.id is None and len(pages) == 1:
        return pages[0]
    if not (row.id or "").strip(SPACE):
        raise UserError(
            "it has no `id`, which every sample needs if some have several pages or share an image"
        )
    return clean_name(row.id)


def _sample(row: InputRow, sample_id: str, pages: tuple[str, ...], label_format: LabelFormat) -> Sample:
    attributes, annotation = _split_columns(row.other, label_format)
    if not isinstance(text := row.text, str):
        raise UserError(not_text(sample_id, text))
    if len(text) > MAX_LABEL_LENGTH:
        raise UserError(f"the label has {len(text):,} characters; the limit is {MAX_LABEL_LENGTH:,}")
    stored = [text, *attributes, *attributes.values(), _as_json(annotation) if annotation else ""]
    if SURROGATE.search("".join(stored)):
        raise UserError("half of a surrogate pair, such as \\ud83d, is no character")
    return Sample(sample_id, text, attributes, row.annotation or annotation, pages)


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


def _check_stray_rows(
    samples: Sequence[Sample],
    found_at: Mapping[str, Location],
    context: ReadContext,
    names_image: Callable[[str], bool],
) -> None:
    """Among file names, a title, a total or a header in other words would pass for a sample."""
    strays = [sample for sample in samples if not is_file_name(sample.pages[0])]
    if len(strays) > len(samples) / 2:
        return
    for sample in strays:
        if found_at[sample.id].line and not names_image(sample.pages[0]):
            context.report(
                found_at[sample.id],
                f"{quoted(sample.pages[0])} is no file name. "
                "Remove a title or a total; a header must name the columns image and text",
            )
