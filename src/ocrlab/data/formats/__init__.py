"""Reads each file format as a stream of rows. `labels` and `predictions` give them their meaning."""

from collections.abc import Iterator
from pathlib import Path

from ocrlab.data.formats.base import InputRow, ReadContext, is_archive
from ocrlab.data.formats.delimited import read_csv, read_tsv
from ocrlab.data.formats.json_files import read_json
from ocrlab.data.formats.parquet import read_parquet
from ocrlab.errors import UserError

_READERS = {
    ".csv": read_csv,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".parquet": read_parquet,
}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


def read_rows(path: Path, context: ReadContext) -> Iterator[InputRow]:
    if path.suffix.lower() in _WORKBOOKS:
        raise UserError(f"{path} is a workbook. Save its sheet as 'CSV UTF-8' and name that file.")
    if is_archive(path):
        raise UserError(f"{path} is an archive. Unpack it, and name the file or folder that it holds.")
    return _READERS.get(path.suffix.lower(), read_tsv)(path, context)
