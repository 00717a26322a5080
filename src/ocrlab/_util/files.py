"""Reads and writes JSON and parquet, writes CSV that Excel shows as it is, and replaces files atomically."""

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

from ocrlab._util.imports import without

Row = dict[str, Any]
_BATCH_ROWS = 1024  # read whole, a table would be in memory twice

# What file managers and editors leave behind, and what `replacing` does when it is killed.
_LITTER = re.compile(
    r"\.DS_Store|\.directory|\.gitignore|(?i:thumbs\.db|desktop\.ini)|(\._|\.#|\.~lock\.|~\$|\.nfs).*"
    r"|\..*\.sw[op]|.*~|.*\.\d+\.partial"
)


def is_litter(file: Path) -> bool:
    return bool(_LITTER.fullmatch(file.name))


def files_under(path: Path) -> list[Path]:
    """Lists all the files below a folder in order. A file stands for itself."""
    return sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]


def create(path: Path) -> TextIO:
    """Opens a text file for writing, and makes its folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A lone surrogate in a model's answer is written as its JSON escape.
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n")


def write_json(path: Path, value: object) -> None:
    with replacing(path) as partial, create(partial) as file:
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
    """Writes rows as parquet, with `about` in the file's metadata."""
    import pyarrow as pa

    with without("pandas"):  # pyarrow would load it only to ask whether the rows are a DataFrame's
        table = pa.Table.from_pylist(rows)
    write_parquet(path, table.schema, [table], about)


def write_parquet(path: Path, schema: Any, tables: Iterable[Any], about: Row, **options: bool) -> None:
    """Writes Arrow tables as one file, one at a time. `options` go to pyarrow's writer."""
    import pyarrow.parquet as pq

    path.parent.mkdir(parents=True, exist_ok=True)
    schema = schema.with_metadata((schema.metadata or {}) | {b"ocrlab": json.dumps(about)})
    with replacing(path) as partial, pq.ParquetWriter(partial, schema, **options) as writer:
        for table in tables:
            writer.write_table(table)


def read_table(source: Path | IO[bytes], columns: list[str] | None = None) -> tuple[list[Row], Row]:
    """Returns the rows and the `about` that `write_table` wrote. With no columns, it reads the footer."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(source) as file:
        batches = () if columns == [] else file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)
        rows = [row for batch in batches for row in batch.to_pylist()]
        return rows, json.loads(file.schema_arrow.metadata[b"ocrlab"])


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Gives the file to write, which takes the target's place if the block ends well."""
    partial = target.with_name(f"{target.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


# Excel would run the first kind as a formula, and retype the second as a number, date or truth value.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n']")
_RETYPED = re.compile(r"(?=.*\d)[\d\s.,:/%$()eE+\-年月日]+|true|false", re.IGNORECASE)
_LONGEST_CELL = 32_765  # Excel's cell holds 32,767 UTF-16 units, and we may add two


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that Excel would not keep as text gets a leading apostrophe. The BOM makes it read UTF-8."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value[: _LONGEST_CELL + 1].replace("\0", "\ufffd")
    if 2 * len(text) > _LONGEST_CELL:  # a character is at most two units, so a shorter text fits
        units = text.encode("utf-16-le", errors="replace")
        if len(units) > 2 * _LONGEST_CELL:
            text = units[: 2 * _LONGEST_CELL].decode("utf-16-le", errors="ignore") + "…"
    return f"'{text}" if _FORMULA.match(text) or _RETYPED.fullmatch(text) else text
