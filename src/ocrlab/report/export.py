"""Per-sample rows for other programs: CSV for spreadsheets, and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from ocrlab._util.files import Row, write_csv, write_jsonl
from ocrlab.errors import UserError
from ocrlab.records import Result


def export(path: Path, results: Iterable[Result]) -> int:
    """Writes a row for each sample and model, in the format that the suffix names, and counts them."""
    if not (write := _WRITERS.get(path.suffix.lower())):
        raise UserError(f"{path}: name a file that ends in {' or '.join(_WRITERS)}.")
    rows = [row for result in results for row in _rows(result)]
    write(path, rows)
    return len(rows)


def _rows(result: Result) -> Iterator[Row]:
    run = {"benchmark": result.benchmark, "model": result.model, "signature": result.signature}
    for row in result.rows:
        yield run | row | {key: json.loads(row[key]) for key in ("attributes", "fields") if row.get(key)}


def _write_sheet(path: Path, rows: list[Row]) -> None:
    for row in rows:
        row |= {f"attribute.{name}": value for name, value in row.pop("attributes").items()}
    header = list(dict.fromkeys(key for row in rows for key in row))
    write_csv(path, header, ([_cell(row.get(key)) for key in header] for row in rows))


def _cell(value: object) -> object:
    if not isinstance(value, list):
        return value
    words = all(isinstance(item, str) for item in value)
    return " ".join(value) if words else json.dumps(value, ensure_ascii=False)


_WRITERS = {".csv": _write_sheet, ".jsonl": write_jsonl}
