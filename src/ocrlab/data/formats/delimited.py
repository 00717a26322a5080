"""Reads TSV and CSV, as programs write them and as spreadsheets save them. Cells stay strings."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ocrlab.data.formats.annotations import plain_text, unquoted
from ocrlab.data.formats.base import (
    SPACE,
    InputRow,
    Location,
    ReadContext,
    column_key,
    input_row,
    is_file_name,
    is_image_name,
    open_text,
    quoted,
)
from ocrlab.data.formats.folder import annotated_name, stem

_Rows = Iterable[tuple[int, list[str]]]
Rows = list[tuple[int, list[str]]]  # each row's number and cells
_HEADER_LINES = 20  # how far down a header may lie, under a title
_SPREADSHEET_CELL = re.compile(r'"(?:[^"]|"")*+"')
_ICDAR_WORD = re.compile(r'([^,\t]+\.\w{3,4}), ?(".*")')
_SCORE = re.compile(r"[01]\.\d+")
_SWALLOWED_ROW = re.compile(r"\n[^\n,;\t]+\.(?:jpe?g|png|webp|tiff?|bmp)[,;\t]", re.IGNORECASE)


def read_csv(path: Path, context: ReadContext) -> Iterator[InputRow]:
    lines = _lines(path, context)
    if (records := quoted_table(lines, ",;\t", context)) is not None:
        yield from records
    elif filled := [line for line in lines if line.strip(SPACE)][:_HEADER_LINES]:
        first = next((line for line in filled if len(_rough_cells(line)) > 1), filled[0])
        cells = _rough_cells(first)
        cause = "no header" if is_file_name(cells[0]) else "the header"
        context.report(Location(lines.index(first) + 1), f"{cause}: {context.no_columns(cells)}")


def _rough_cells(line: str) -> list[str]:
    return [name for cell in re.split(r"[,;\t]", line) if (name := cell.strip(SPACE + '"'))] or [""]


def read_tsv(path: Path, context: ReadContext) -> Iterator[InputRow]:
    """Each line is one row. Quotes are text, unless they are around the images' names too."""
    lines = _lines(path, context)
    rows = [(n, line.removesuffix("\n").split("\t")) for n, line in enumerate(lines, 1) if line.strip(SPACE)]
    words = [(n, word) for n, cells in rows if (word := _ICDAR_WORD.fullmatch("\t".join(cells).strip(SPACE)))]
    if len(words) == len(rows):
        return (InputRow(Location(n), word[1], unquoted(word[2])) for n, word in words)
    if not is_image_name(rows[0][1][0]) and (text := plain_text(page := "".join(lines))) != page:
        return iter([InputRow(Location(), annotated_name(path.stem), text)])
    if all(_SPREADSHEET_CELL.fullmatch(cell) for _, cells in rows[:2] for cell in cells[:1]):
        rows = list(_parse(lines, "\t", context))
    else:
        _check_unquoted(rows, context)
    return headed_table(rows, context) or without_header(rows, context)


def headed_table(rows: Rows, context: ReadContext) -> Iterator[InputRow] | None:
    """Reads the rows under the header that fits best. Returns None if none has the wanted columns."""
    fits = [context.header_fit(cells) for _, cells in rows[:_HEADER_LINES]]
    if not any(fits):
        return None
    index = fits.index(max(fits))
    _check_title(rows[:index], context)
    return _under_header(rows[index:], context)


def _lines(path: Path, context: ReadContext) -> list[str]:
    with open_text(path, context.encoding) as file:
        return file.readlines()


def quoted_table(lines: list[str], separators: str, context: ReadContext) -> Iterator[InputRow] | None:
    """Reads the rows under a header that has the wanted columns. Returns None if there is no such header."""
    fits = {
        (index, separator): context.header_fit([cell.strip(SPACE + '"') for cell in line.split(separator)])
        for index, line in enumerate(lines[:_HEADER_LINES])
        for separator in separators
    }
    if not any(fits.values()):
        return None
    index, separator = max(fits, key=fits.__getitem__)
    _check_title(enumerate((above.split(separator) for above in lines[:index]), 1), context)
    before_quote = re.compile(rf'[^"]*{re.escape(separator)} +"')
    padded = f"{separator} " in lines[index] or any(map(before_quote.match, lines[index:]))
    return _under_header(_parse(lines[index:], separator, context, index, padded), context)


def _parse(
    lines: list[str], separator: str, context: ReadContext, above: int = 0, padded: bool = False
) -> _Rows:
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    while reader.line_num < len(lines):
        number = above + reader.line_num + 1
        try:
            cells = next(reader)
            # Two stray quotes make one valid cell of the rows between them.
            if not any(_SWALLOWED_ROW.search(cell) for cell in cells if "\n" in cell):
                yield number, cells
                continue
        except csv.Error:
            pass
        context.report(
            Location(number), 'a stray quote. Write a cell that holds quotes as "a ""quoted"" word"'
        )


def _under_header(rows: _Rows, context: ReadContext) -> Iterator[InputRow]:
    rows = iter(rows)
    number, header = next(rows, (1, []))
    names = [name.strip(SPACE) for name in header]
    while names and not names[-1]:
        names.pop()
    if twice := [name for name, count in Counter(map(column_key, names)).items() if name and count > 1]:
        context.report(Location(number), f"two columns are named {quoted(twice[0])}")
    if not (columns := context.find_columns(names)):
        context.report(Location(number), context.no_columns(names))
        return
    for number, cells in rows:
        if any(cell.strip(SPACE) for cell in cells[len(names) :]):
            context.report(
                Location(number),
                f"{len(cells)} cells under {len(names)} column names. "
                "Name every column; in CSV, put a text that holds the separator in quotes",
            )
        elif context.fields and not columns[1] and len(cells) < len(names) and "".join(cells).strip(SPACE):
            context.report(Location(number), f"only {len(cells)} cells under {len(names)} column names")
        elif any(cell.strip(SPACE) for cell in cells) and cells != header:
            values = {name: cell for name, cell in zip(names, cells, strict=False) if name}
            if not columns[1] or columns[1] in values:
                yield input_row(Location(number), values, columns)
            else:
                context.report(
                    Location(number),
                    f"{quoted(cells[0])} has no cell for its text. "
                    "A text of several lines needs quotes, in a CSV file",
                )


def without_header(rows: list[tuple[int, list[str]]], context: ReadContext) -> Iterator[InputRow]:
    wide = [cells for _, cells in rows if len(cells) > 2]
    is_table = len(wide) == len(rows) > 1 and any("".join(cells[2:]) for cells in wide)
    if is_table or (len(wide) > len(rows) / 2 and all(_SCORE.fullmatch(cells[-1].strip()) for cells in wide)):
        context.report(
            Location(rows[0][0]),
            "more than two columns, and no header. "
            "Add a first line that names them: image, text and the others",
        )
        return
    if rows and all(stem(cells[-1]) != cells[-1] and not is_file_name(cells[0]) for _, cells in rows):
        context.report(Location(rows[0][0]), "the image must come before the text, or add a header")
        return
    for number, (first, *rest) in rows:
        if not rest and is_image_name(first.split()[0]):
            advice = "Replace the first space of each line with a tab"
            context.report(
                Location(number), f"no tab, but a space, after the image in {quoted(first)}. {advice}"
            )
        elif not rest:
            context.report(
                Location(number),
                f"no tab between the image and its text in {quoted(first)}. "
                "A file with commas or semicolons must be named .csv, and have a header",
            )
        for image in _alternatives(first) if rest else ():
            yield InputRow(Location(number), image, "\t".join(rest).rstrip("\t"))


def _alternatives(cell: str) -> list[object]:
    """PaddleOCR lets a JSON list of images share one label."""
    if cell.startswith('["'):
        with suppress(ValueError):
            return list(json.loads(cell))
    return [cell]


def _check_title(rows: _Rows, context: ReadContext) -> None:
    """A title above the header is skipped; a sample must not be."""
    for number, cells in rows:
        if len(cells) > 1 and is_file_name(cells[0]) and any(cell.strip(SPACE) for cell in cells[1:]):
            context.report(Location(number), "a row above the header. Move the header to the top")


def _check_unquoted(rows: list[tuple[int, list[str]]], context: ReadContext) -> None:
    """A spreadsheet wraps exactly the cells that hold a comma or a quote, so such a file is ambiguous."""
    marked = [(number, cell) for number, cells in rows for cell in cells if '"' in cell or "," in cell]
    texts = [cells[-1].strip() for _, cells in rows if len(cells) == 2 and is_file_name(cells[0])]
    all_quoted = len(texts) > 1 and all(unquoted(text) != text for text in texts)
    if all_quoted or (marked and all(_is_wrapped(cell) for _, cell in marked)):
        for number, cell in marked:
            context.report(
                Location(number),
                f"the quotes in {quoted(cell)} may be text or a spreadsheet's. "
                "Save the file as CSV, where that is clear",
            )


def _is_wrapped(cell: str) -> bool:
    inner = cell[1:-1]
    return bool(_SPREADSHEET_CELL.fullmatch(cell) and inner.strip('"') and ('"' in inner or "," in inner))
