"""A fetched benchmark as one parquet file: samples and original images, written and read in batches."""

import json
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from ocrlab._util.files import Row, read_table
from ocrlab.records import COLUMNS, Sample


def write_dataset(path: Path, samples: Sequence[Sample], images: Iterable[bytes], origin: Row) -> None:
    pairs = zip(tqdm(samples, desc="fetch", unit="image", disable=None, delay=1), images, strict=True)
    write_packed(
        path, [*COLUMNS, "bytes"], ({**sample.to_row(), "bytes": data} for sample, data in pairs), origin
    )


def read_dataset(path: Path) -> tuple[list[Sample], Row]:
    """The samples, and where they came from."""
    return [Sample.from_row(row) for row in read_packed(path, COLUMNS)], read_table(path, [])[1]


def read_images(path: Path, wanted: Collection[str] | None = None) -> Iterator[tuple[str, bytes]]:
    """Names and original bytes, in the file's order."""
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            names = file.read_row_group(group, ["image"], use_threads=False)["image"].to_pylist()
            if places := [place for place, name in enumerate(names) if wanted is None or name in wanted]:
                images = file.read_row_group(group, ["bytes"], use_threads=False)["bytes"]
                yield from ((names[place], images[place].as_py()) for place in places)


_GROUP_BYTES = 16 * 2**20


def write_packed(
    path: Path, names: Sequence[str], rows: Iterable[Mapping[str, str | bytes]], about: Row
) -> None:
    """The column `bytes` is binary and the others are text. `files.read_table` reads the result."""
    path.parent.mkdir(parents=True, exist_ok=True)
    kinds = [(name, pa.binary() if name == "bytes" else pa.string()) for name in names]
    schema = pa.schema(kinds, {"ocrlab": json.dumps(about)})
    with pq.ParquetWriter(path, schema, use_dictionary=False, write_statistics=False) as writer:
        for columns in _groups(names, rows):
            arrays = [_array(values, kind) for values, kind in zip(columns, schema.types, strict=True)]
            writer.write_table(pa.Table.from_arrays(arrays, schema=schema))


def read_packed(path: Path, names: Sequence[str]) -> Iterator[Row]:
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            yield from file.read_row_group(group, names, use_threads=False).to_pylist()


def _groups(names: Sequence[str], rows: Iterable[Mapping[str, str | bytes]]) -> Iterator[list[list[bytes]]]:
    columns: list[list[bytes]] = [[] for _ in names]
    size = 0
    for row in rows:
        for name, column in zip(names, columns, strict=True):
            value = row[name]
            column.append(value.encode() if isinstance(value, str) else value)
            size += len(value)
        if size >= _GROUP_BYTES:
            yield columns
            columns, size = [[] for _ in names], 0
    if size:
        yield columns


def _array(values: list[bytes], kind: pa.DataType) -> pa.Array:
    # `pa.array` would import pandas, which takes longer than the rest of the stage.
    offsets = array("i", accumulate(map(len, values), initial=0))
    return pa.Array.from_buffers(
        kind, len(values), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(values))]
    )
