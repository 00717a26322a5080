"""A fetched benchmark as one parquet file: samples and original images, written and read in batches."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from ocrlab.data.fetch import Fetched
from ocrlab.files import Row, read_table
from ocrlab.sample import Sample

_BATCH_BYTES = 16 * 2**20
_LABEL_COLUMNS = ["image", "text", "attributes", "annotation"]
_SCHEMA = pa.schema([*((name, pa.string()) for name in _LABEL_COLUMNS), ("bytes", pa.binary())])


def write_dataset(path: Path, fetched: Fetched) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    schema = _SCHEMA.with_metadata({"ocrlab": json.dumps(fetched.origin)})
    samples = tqdm(fetched.samples, desc="fetch", unit="image", disable=None, delay=1)
    with pq.ParquetWriter(path, schema, use_dictionary=False, write_statistics=False) as writer:
        batch: list[Row] = []
        size = 0
        for count, (sample, data) in enumerate(zip(samples, fetched.images(), strict=True), 1):
            batch.append(sample.to_row() | {"bytes": data})
            size += len(data)
            if size >= _BATCH_BYTES or count == len(fetched.samples):
                writer.write_table(pa.Table.from_pylist(batch, schema))
                batch, size = [], 0


def read_dataset(path: Path) -> tuple[list[Sample], Row]:
    """The samples, and where they came from."""
    rows, origin = read_table(path, _LABEL_COLUMNS)
    return [Sample.from_row(row) for row in rows], origin


def read_images(path: Path, wanted: Collection[str] | None = None) -> Iterator[tuple[str, bytes]]:
    """Names and original bytes, in the file's order."""
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            names = file.read_row_group(group, ["image"])["image"].to_pylist()
            if places := [place for place, name in enumerate(names) if wanted is None or name in wanted]:
                images = file.read_row_group(group, ["bytes"])["bytes"]
                yield from ((names[place], images[place].as_py()) for place in places)
