"""Reads the table of an .xlsx workbook, with each cell as the sheet shows it."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from ocrlab.data.formats.base import SPACE, InputRow, Location, ReadContext, column_key
from ocrlab.data.formats.delimited import Rows, headed_table, without_header
from ocrlab.data.formats.folder import stem
from ocrlab.data.formats.number_formats import show_date, show_number
from ocrlab.errors import UserError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
MAX_SHEET_BYTES = 100 * 2**20  # of the workbook's XML, unpacked
MAX_CELLS = 5_000_000
# These built-in formats follow the language of the computer that opens the file, so ISO's stands in.
_LOCAL_FORMATS = {
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 55), 57, 58), "yyyy-mm-dd"),
    **dict.fromkeys((32, 33, 34, 35, 55, 56), "[local]"),
    22: "yyyy-mm-dd hh:mm",
    44: "#,##0.00;(#,##0.00)",  # openpyxl's code for it lacks the semicolons
}
_SYSTEM_DATE = re.compile(r"\[\$-(f800|x-sysdate)]", re.IGNORECASE)


class BadCell(str):
    """Stands for a cell that shows no value. It matters only in a column that is used."""

    problem: str


def read_workbook(path: Path, context: ReadContext) -> Iterator[InputRow]:
    sheets = read_sheets(path)
    if (table := sheet_table(path, sheets, context)) is not None:
        return table
    rows = largest_sheet(path, sheets)
    if not context.fields and all(len(cells) == 2 and stem(cells[0]) != cells[0] for _, cells in rows):
        return _checked(without_header(rows, context), context)
    number, header = max(rows[:20], key=lambda row: sum(map(bool, row[1])))
    context.report(Location(number), f"the header: {context.no_columns(filter(None, header))}")
    return iter(())


def sheet_table(path: Path, sheets: dict[str, Rows], context: ReadContext) -> Iterator[InputRow] | None:
    """Reads the one sheet whose header has the wanted columns. Returns None if there is no such sheet."""
    tables = {name: it for name, rows in sheets.items() if (it := headed_table(rows, context)) is not None}
    if len(tables) > 1:
        raise UserError(f"{path}: the sheets {', '.join(tables)} all fit. Hide all but one, or join them.")
    return next((_checked(table, context) for table in tables.values()), None)


def largest_sheet(path: Path, sheets: dict[str, Rows]) -> Rows:
    """Returns the sheet to go by where no header fits: the one with the most rows."""
    if not sheets:
        raise UserError(f"{path}: its visible sheets are empty")
    return max(sheets.values(), key=len)


def read_sheets(path: Path) -> dict[str, Rows]:
    """Reads the visible sheets that are not empty."""
    from openpyxl.reader.excel import ExcelReader

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            parts = zipfile.ZipFile(file).infolist()
            if sum(it.file_size for it in parts if "/media/" not in it.filename) > MAX_SHEET_BYTES:
                raise UserError(f"{path} is over the limit of {MAX_SHEET_BYTES >> 20} MiB unpacked. Use CSV.")
            reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
            reader.read()
            sheets = {
                sheet.name: _rows(reader.wb[sheet.name], reader.archive.open(part.target), path)
                for sheet, part in reader.parser.find_sheets()
                if sheet.state == "visible" and "chartsheet" not in part.Type
            }
    except UserError:
        raise
    except Exception as error:  # a damaged file raises nearly anything
        raise UserError(
            f"{path} is damaged, has a password, or is no .xlsx workbook ({error}). Save it again as .xlsx."
        ) from error
    return {name: rows for name, rows in sheets.items() if rows}


def _rows(sheet: Any, xml: Any, path: Path) -> Rows:
    merged, uncomputed = _layout(xml)
    sheet.reset_dimensions()  # some programs state a wrong size
    rows, count = {}, 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        if (count := count + len(row)) > MAX_CELLS:
            raise UserError(f"{path}: the sheet {sheet.title} is over the limit of {MAX_CELLS:,} cells")
        cells = [_shown(cell, sheet.parent.epoch, uncomputed) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if any(cell.strip(SPACE) for cell in cells):
            rows[number] = cells
    width, last = max(map(len, rows.values()), default=0), max(rows, default=0)
    if width * len(rows) > MAX_CELLS:
        raise UserError(f"{path}: the sheet {sheet.title} is over the limit of {MAX_CELLS:,} cells")
    for cells in rows.values():
        cells += [""] * (width - len(cells))
    for left, top, _, bottom in merged:
        for number in range(top + 1, min(bottom, last) + 1) if top in rows and left <= width else ():
            if number in rows:
                rows[number][left - 1] = rows[top][left - 1]
    return list(rows.items())


def _layout(xml: Any) -> tuple[list[tuple[int, int, int, int]], set[str]]:
    """Finds what openpyxl's streaming reader leaves out: merged ranges, and formulas with no result."""
    from lxml import etree
    from openpyxl.utils import range_boundaries

    merged, uncomputed = [], set()
    for _, element in etree.iterparse(xml, tag=("{*}row", "{*}mergeCell"), resolve_entities=False):
        if reference := element.get("ref"):
            merged.append(range_boundaries(reference))
        for cell in element.iterfind("{*}c/{*}f/.."):
            if not cell.findtext("{*}v") and cell.get("t") != "str":
                uncomputed.add(cell.get("r"))
        element.clear()
    return merged, uncomputed


def _shown(cell: Any, epoch: datetime, uncomputed: set[str]) -> str:
    from openpyxl.utils.escape import unescape

    if (value := cell.value) is None:
        if uncomputed and getattr(cell, "coordinate", "") in uncomputed:
            return _bad(cell, "=", "is a formula with no result. Open the file in a spreadsheet and save it")
        return ""
    if cell.data_type == "e":
        return _bad(cell, value, f"shows the error {value}. Mend it, or empty it")
    if isinstance(value, str):
        return re.sub(r"\r\n?", "\n", unescape(value))
    if isinstance(value, bool):
        return str(value).upper()
    code = _LOCAL_FORMATS.get(cell.style_array.numFmtId, cell.number_format)
    try:
        return _formatted(value, "yyyy-mm-dd" if _SYSTEM_DATE.search(code) else code, epoch)
    except (ValueError, OverflowError) as error:
        advice = "Set its format to Text, and type it again"
        return _bad(cell, str(value), f"has {value} in the format {code}: {error}. {advice}")


def _formatted(value: float | date | time | timedelta, code: str, epoch: datetime) -> str:
    from openpyxl.styles.numbers import is_date_format
    from openpyxl.utils.datetime import from_excel

    if isinstance(value, int | float):
        if not is_date_format(code):
            return show_number(value, code)
        value = from_excel(value, epoch)
    if isinstance(value, time):
        return show_date(datetime.combine(epoch, value), code)
    if not isinstance(value, date):
        raise ValueError("durations are not read")
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return show_date(moment, code if is_date_format(code) else "yyyy-mm-dd")


def _bad(cell: Any, text: str, problem: str) -> BadCell:
    bad = BadCell(text)
    bad.problem = f"the cell {cell.coordinate} {problem}"
    return bad


def _checked(rows: Iterator[InputRow], context: ReadContext) -> Iterator[InputRow]:
    fields = set(map(column_key, context.fields))
    for row in rows:
        used = [row.image, row.text, *(it for name, it in row.other.items() if column_key(name) in fields)]
        for cell in used:
            if isinstance(cell, BadCell):
                context.report(row.location, cell.problem)
        yield row
