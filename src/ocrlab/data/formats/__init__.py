"""Reads each file format as a stream of rows. `labels` and `predictions` give them their meaning."""

from collections.abc import Callable, Iterator
from pathlib import Path

from ocrlab.data.formats.base import InputRow, Location, ReadContext, is_archive
from ocrlab.data.formats.delimited import read_csv, read_tsv
from ocrlab.data.formats.folder import read_text
from ocrlab.data.formats.json_files import read_json
from ocrlab.data.formats.parquet import read_parquet
from ocrlab.data.formats.workbook import WORKBOOK_SUFFIXES, read_workbook
from ocrlab.errors import UserError


def _read_page(path: Path, context: ReadContext) -> Iterator[InputRow]:
    if (text := read_text(path, context)) is not None:
        yield InputRow(Location(), path.stem, text)


_READERS: dict[str, Callable[[Path, ReadContext], Iterator[InputRow]]] = {
    **dict.fromkeys(WORKBOOK_SUFFIXES, read_workbook),
    **dict.fromkeys((".xml", ".hocr"), _read_page),
    ".csv": read_csv,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".parquet": read_parquet,
}
_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")


def read_rows(path: Path, context: ReadContext) -> Iterator[InputRow]:
    if path.suffix.lower() in _WORKBOOKS:
        raise UserError(
            f"{path} is a kind of workbook that is not read. Save it as .xlsx, and name that file."
        )
    if is_archive(path):
        raise UserError(f"{path} is an archive. Unpack it, and name the file or folder that it holds.")
    return _READERS.get(path.suffix.lower(), read_tsv)(path, context)
