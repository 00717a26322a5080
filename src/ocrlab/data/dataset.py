"""A fetched benchmark as one parquet file: samples and original images, written and read in batches."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow.parquet as pq
from tqdm import tqdm

from ocrlab._util.files import Row, read_table
from ocrlab.data.packed import read_packed, write_packed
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
