"""Stores samples as parquet, a row for each page: with the images in a dataset file, or with their hashes.

A sample's rows follow each other, and only the first has its label. A file is stored once, with its
first page; a large one goes on in rows that name no page. Files of format 1 have no `page` column, since
there each sample is one image.
"""

from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from io import BytesIO
from itertools import accumulate, groupby
from operator import itemgetter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from ocrlab._util.files import Row, read_table, write_parquet
from ocrlab.data.documents import Encoder, page_images
from ocrlab.data.formats.base import file_of, pages_by_file
from ocrlab.data.images import to_png
from ocrlab.records import Origin, Sample, from_json, page_names

_LABEL_COLUMNS = ("image", "text", "attributes", "annotation")
_GROUP_BYTES = 16 * 2**20


def write_dataset(path: Path, samples: Sequence[Sample], images: Iterable[bytes], origin: Origin) -> None:
    """Writes samples with their original files, which come in the order of their first use."""
    total = len(pages_by_file(page_names(samples)))
    shown = tqdm(images, "fetch", total, unit="file", disable=None, delay=1)
    about = {key: value for key, value in asdict(origin).items() if value}
    write_samples(path, samples, "bytes", shown, about, file_of)


def read_dataset(path: Path) -> tuple[list[Sample], Origin]:
    return read_samples(path), from_json(Origin, read_table(path, [])[1])


def write_samples(
    path: Path,
    samples: Sequence[Sample],
    column: str,
    values: Iterable[str | bytes],
    about: Row,
    key: Callable[[str], str] = str,
) -> None:
    """Writes samples, and in `column` a value for each distinct `key` of their pages."""
    names = (*_LABEL_COLUMNS, "page", column)
    schema = pa.schema([(name, pa.binary() if name == "bytes" else pa.string()) for name in names])
    tables = (
        pa.Table.from_arrays(list(map(_array, columns, schema.types)), schema=schema)
        for columns in _row_groups(_page_rows(samples, iter(values), key), len(names))
    )
    write_parquet(path, schema, tables, about, use_dictionary=False, write_statistics=False)


def read_samples(path: Path) -> list[Sample]:
    samples = []
    with pq.ParquetFile(path) as file:
        page = _page_column(file)
        columns = list(dict.fromkeys([*_LABEL_COLUMNS, page]))
        groups = (file.read_row_group(at, columns, use_threads=False) for at in range(file.num_row_groups))
        for _, same_id in groupby((row for it in groups for row in it.to_pylist()), itemgetter("image")):
            rows = list(same_id)
            samples.append(Sample.from_row(rows[0], tuple(row[page] for row in rows if row[page])))
    return samples


def read_page_hashes(path: Path, column: str) -> dict[str, str]:
    """Returns a column of a samples file, by page."""
    with pq.ParquetFile(path) as file:
        page = _page_column(file)
        table = file.read([page, column], use_threads=False)
    pairs = zip(table[page].to_pylist(), table[column].to_pylist(), strict=True)
    return {name: value for name, value in pairs if value}


def read_files(path: Path, wanted: Collection[str] | None = None) -> Iterator[tuple[str, bytes]]:
    """Yields the name and the bytes of each original file, in the order of their first use."""
    for name, pieces in groupby(_pieces(path, wanted), itemgetter(0)):
        whole = BytesIO()
        whole.writelines(piece for _, piece in pieces)
        yield name, whole.getvalue()


def _pieces(path: Path, wanted: Collection[str] | None) -> Iterator[tuple[str, bytes]]:
    seen: set[str] = set()
    reading = None  # the file that a row with no page would continue
    with pq.ParquetFile(path) as file:
        page = _page_column(file)
        for group in range(file.num_row_groups):
            places = []
            names = file.read_row_group(group, [page], use_threads=False)[page].to_pylist()
            for place, name in enumerate(map(file_of, names)):
                if name:
                    reading = name if name not in seen and (wanted is None or name in wanted) else None
                    seen.add(name)
                if reading:
                    places.append((reading, place))
            if places:
                images = file.read_row_group(group, ["bytes"], use_threads=False)["bytes"]
                yield from ((name, images[place].as_py()) for name, place in places)


def read_pages(
    path: Path, wanted: Iterable[str], pdf_side: int, encode: Encoder = to_png
) -> Iterator[tuple[str, bytes]]:
    """Yields each wanted page with its image: the original, or a picture of a document's page."""
    pages = pages_by_file(wanted)
    for file, data in read_files(path, pages):
        yield from page_images(data, pages[file], pdf_side, encode)


def users_by_page(pages: Mapping[str, str]) -> dict[str, list[str]]:
    """Inverts a mapping from ids to pages."""
    users: dict[str, list[str]] = {}
    for user, page in pages.items():
        users.setdefault(page, []).append(user)
    return users


def _page_column(file: pq.ParquetFile) -> str:
    return "page" if "page" in file.schema_arrow.names else "image"


def _page_rows(
    samples: Sequence[Sample], values: Iterator[str | bytes], key: Callable[[str], str]
) -> Iterator[tuple[str | bytes, ...]]:
    seen = set()
    for sample in samples:
        label = tuple(sample.to_row().values())
        for page in sample.pages:
            value = "" if key(page) in seen else next(values)
            seen.add(key(page))
            yield (*label, page, value[:_GROUP_BYTES])
            label = (sample.id, "", "", "")
            # Parquet copies a value several times over, in writing and in reading.
            for start in range(_GROUP_BYTES, len(value), _GROUP_BYTES):
                yield (*label, "", value[start : start + _GROUP_BYTES])


def _row_groups(rows: Iterable[tuple[str | bytes, ...]], width: int) -> Iterator[list[list[bytes]]]:
    """Gathers rows into columns, a few megabytes at a time."""
    columns: list[list[bytes]] = [[] for _ in range(width)]
    size = 0
    for row in rows:
        for value, column in zip(row, columns, strict=True):
            column.append(value.encode() if isinstance(value, str) else value)
            size += len(value)
        if size >= _GROUP_BYTES:
            yield columns
            columns, size = [[] for _ in range(width)], 0
    if size:
        yield columns


def _array(values: list[bytes], kind: pa.DataType) -> pa.Array:
    # `pa.array` would import pandas, which takes longer than the rest of the stage.
    offsets = array("i", accumulate(map(len, values), initial=0))
    return pa.Array.from_buffers(
        kind, len(values), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(values))]
    )
