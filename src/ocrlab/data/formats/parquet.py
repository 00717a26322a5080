"""Reads parquet, with the images' paths or, as Hugging Face writes it, their bytes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ocrlab.data.formats.base import InputRow, Location, ReadContext, input_row
from ocrlab.errors import UserError

_BATCH_BYTES = 8 * 2**20


def read_parquet(path: Path, context: ReadContext) -> Iterator[InputRow]:
    with _open(path) as file:
        schema = file.schema_arrow
        if not (columns := context.find_columns(schema.names)):
            context.report(Location(), context.no_columns(schema.names))
            return
        if not columns[0]:
            context.report(Location(), context.no_columns(schema.names))
            return
        image, text = columns
        kind = schema.field(image).type
        wanted = [column.name for column in schema if not _holds_bytes(column.type)]
        if _holds_bytes(kind) and kind.num_fields:
            wanted.append(f"{image}.path")
        classes = _class_names(schema)
        rows = (row for batch in file.iter_batches(1024, columns=wanted) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            for column, names in classes.items():
                row[column] = names[row[column]] if row[column] in range(len(names)) else None
            if _holds_bytes(kind):
                row[image] = (row.get(image) or {}).get("path")
            for column in filter(None, (image, text)):
                row[column] = str(row[column]) if type(row[column]) is int else row[column]
            yield input_row(Location(name=f"row {number}"), row, columns)


def embedded_images(path: Path, context: ReadContext) -> Iterator[bytes]:
    """Yields each row's image as it was stored, or nothing if the file holds only paths."""
    with _open(path) as file:
        columns = context.find_columns(file.schema_arrow.names)
        if (
            not columns
            or not columns[0]
            or not _holds_bytes(kind := file.schema_arrow.field(columns[0]).type)
        ):
            return
        column = f"{columns[0]}.bytes" if kind.num_fields else columns[0]
        for group in range(file.num_row_groups):
            about = file.metadata.row_group(group)
            rows = min(max(1, _BATCH_BYTES * about.num_rows // max(1, about.total_byte_size)), 256)
            for batch in file.iter_batches(rows, [group], [column], use_threads=False):
                for value in batch.column(0).to_pylist():
                    yield (value["bytes"] if isinstance(value, dict) else value) or b""


def has_images(path: Path, context: ReadContext) -> bool:
    return path.suffix.lower() == ".parquet" and any(embedded_images(path, context))


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        # Buffered, so that a row group larger than memory can be read.
        with path.open("rb") as raw, pq.ParquetFile(raw, buffer_size=2**20, pre_buffer=False) as file:
            yield file
    except pa.ArrowException as error:
        raise UserError(f"{path} is not a whole parquet file: {error}") from error


def _holds_bytes(kind: Any) -> bool:
    from pyarrow import types

    if types.is_struct(kind):
        return {field.name for field in kind} == {"bytes", "path"}
    return bool(types.is_binary(kind) or types.is_large_binary(kind))


def _class_names(schema: Any) -> dict[str, list[str]]:
    """`datasets` stores a ClassLabel column as numbers, and their names beside it."""
    about = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
    return {
        column: feature["names"]
        for column, feature in about.get("info", {}).get("features", {}).items()
        if isinstance(feature, dict) and "names" in feature and column in schema.names
    }
