"""The JSON and parquet files that stages hand to each other."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, TextIO

Row = dict[str, Any]
_BATCH_ROWS = 1024  # read whole, a table would be in memory twice


def create(path: Path) -> TextIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    # A lone surrogate in a model's answer is written as its JSON escape.
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n")


def write_json(path: Path, value: object) -> None:
    with create(path) as file:
        file.write(json.dumps(value, ensure_ascii=False, indent=2, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_jsonl(path: Path, rows: Iterable[Row]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    with create(path) as file:
        file.writelines(encode(row) + "\n" for row in rows)


def read_jsonl(path: Path) -> Iterator[Row]:
    with path.open(encoding="utf-8") as file:
        yield from map(json.loads, file)


def write_table(path: Path, rows: list[Row], about: Row) -> None:
    """Write rows as parquet, with `about` in the file's metadata."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows, metadata={"ocrlab": json.dumps(about)}), path)


def read_table(source: Path | IO[bytes], columns: list[str] | None = None) -> tuple[list[Row], Row]:
    """The rows and the `about` of a file from `write_table`. With no columns, only the footer is read."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(source) as file:
        batches = () if columns == [] else file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)
        rows = [row for batch in batches for row in batch.to_pylist()]
        return rows, json.loads(file.schema_arrow.metadata[b"ocrlab"])
