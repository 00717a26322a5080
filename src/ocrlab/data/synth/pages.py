"""Draws the demo pages, with their ground truth in OmniDocBench's format.

`python -m ocrlab.data.synth.pages FOLDER` makes data/demo/pages again.
"""

import re
import sys
from html import escape
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from ocrlab._util.files import Row, write_json
from ocrlab.data.synth.fonts import Face, find_faces
from ocrlab.data.synth.pages_content import PAGES, Block, Formula, Sheet, Table, Text

_WIDTH, _HEIGHT, _MARGIN, _GUTTER = 900, 600, 50, 50
_SIZE, _TITLE_SIZE, _SIDE_SIZE, _FORMULA_SIZE, _SCRIPT_SIZE = 22, 34, 17, 28, 18
_ROW_HEIGHT, _GAP = 46, 22
_SIZES = {"title": _TITLE_SIZE, "text_block": _SIZE}
# A Latin word or a character, with the punctuation that may not begin a line.
_UNBREAKABLE = re.compile(r"(?:[!-~]+|\S)[，。、；：]? ?")
_FORMULA_PART = re.compile(r"\\frac\{(?P<over>.*?)\}\{(?P<under>.*?)\}|(?P<shift>[_^])\{(?P<script>.*?)\}|.")


def write_pages(folder: Path, face: Face) -> Path:
    """Write the pages and return their label file."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    records = []
    for sheet in PAGES:
        image = Image.new("L", (_WIDTH, _HEIGHT), "white")
        records.append(_draw_page(_Pen(ImageDraw.Draw(image), face), sheet))
        image.save(folder / "images" / sheet.image, optimize=True)
    write_json(labels := folder / "labels.json", records)
    return labels


class _Pen:
    """Each method draws a block from its top left corner, and returns its height."""

    def __init__(self, draw: ImageDraw.ImageDraw, face: Face) -> None:
        self._draw, self._face = draw, face

    def text(self, block: Text, left: int, top: int, width: int) -> int:
        size = _SIZES.get(block.category, _SIDE_SIZE)
        font, lines = self._face.at(size), [""]
        for piece in _UNBREAKABLE.findall(block.text):
            if font.getlength(lines[-1] + piece.rstrip()) > width:
                lines.append("")
            lines[-1] += piece
        pitch = size * 3 // 2
        for number, line in enumerate(lines):
            self._draw.text((left, top + number * pitch), line, "black", font)
        return len(lines) * pitch

    def table(self, block: Table, left: int, top: int, width: int) -> int:
        column_width = width // sum(cell.columns for cell in block.rows[0])
        covered: set[tuple[int, int]] = set()
        for row, cells in enumerate(block.rows):
            column = 0
            for cell in cells:
                while (row, column) in covered:
                    column += 1
                covered |= {
                    (row + down, column + on) for down in range(cell.rows) for on in range(cell.columns)
                }
                x, y = left + column * column_width, top + row * _ROW_HEIGHT
                right, bottom = x + cell.columns * column_width, y + cell.rows * _ROW_HEIGHT
                self._draw.rectangle((x, y, right, bottom), outline="black")
                self._centred(cell.text, (x + right) / 2, (y + bottom) / 2, _SIZE)
        return len(block.rows) * _ROW_HEIGHT

    def formula(self, block: Formula, left: int, top: int, width: int) -> int:
        """Knows plain characters, scripts and fractions, none of them nested."""
        x, axis = left + width / 5, top + _FORMULA_SIZE * 1.25
        for part in _FORMULA_PART.finditer(block.latex):
            if part["over"]:
                length = max(map(self._face.at(_FORMULA_SIZE).getlength, part.group("over", "under"))) + 8
                self._draw.line((x, axis + 2, x + length, axis + 2), "black", 2)
                self._centred(part["over"], x + length / 2, axis - _FORMULA_SIZE * 0.65, _FORMULA_SIZE)
                self._centred(part["under"], x + length / 2, axis + _FORMULA_SIZE * 0.65, _FORMULA_SIZE)
            else:
                text, size = (part["script"], _SCRIPT_SIZE) if part["shift"] else (part[0], _FORMULA_SIZE)
                length = self._face.at(size).getlength(text)
                self._centred(text, x + length / 2, axis + {"^": -10, "_": 10}.get(part["shift"], 0), size)
            x += length
        return _FORMULA_SIZE * 5 // 2

    def _centred(self, text: str, x: float, y: float, size: int) -> None:
        self._draw.text((x, y), text, "black", self._face.at(size), anchor="mm")


def _draw_page(pen: _Pen, sheet: Sheet) -> Row:
    blocks: list[Row] = []

    def place(block: Block, left: int, top: int, width: int, order: int | None) -> int:
        bottom, right = top + _draw_block(pen, block, left, top, width), left + width
        poly = [left, top, right, top, right, bottom, left, bottom]
        blocks.append(
            {**_content(block), "anno_id": len(blocks), "order": order, "ignore": False, "poly": poly}
        )
        return bottom + _GAP

    inner, top = _WIDTH - 2 * _MARGIN, _MARGIN
    for columns in sheet.bands:
        width = (inner - _GUTTER * (len(columns) - 1)) // len(columns)
        bottoms = [top] * len(columns)
        for number, column in enumerate(columns):
            for block in column:
                left = _MARGIN + number * (width + _GUTTER)
                bottoms[number] = place(block, left, bottoms[number], width, len(blocks) + 1)
        top = max(bottoms)
    place(Text(sheet.footer, "footer"), _MARGIN, _HEIGHT - _MARGIN, inner, None)
    info = {"image_path": sheet.image, "page_no": 1, "width": _WIDTH, "height": _HEIGHT}
    return {
        "page_info": info | {"page_attribute": sheet.attributes},
        "layout_dets": blocks,
        "extra": {"relation": []},
    }


def _draw_block(pen: _Pen, block: Block, left: int, top: int, width: int) -> int:
    match block:
        case Text():
            return pen.text(block, left, top, width)
        case Table():
            return pen.table(block, left, top, width)
        case Formula():
            return pen.formula(block, left, top, width)


def _content(block: Block) -> dict[str, Any]:
    match block:
        case Text():
            return {"category_type": block.category, "text": block.text, "attribute": {}}
        case Formula():
            return {"category_type": "equation_isolated", "latex": f"$$\n{block.latex}\n$$", "attribute": {}}
        case Table():
            return {"category_type": "table", "html": _html(block), "attribute": {}}


def _html(table: Table) -> str:
    html = "<table>"
    for cells in table.rows:
        html += "<tr>"
        for cell in cells:
            spans = {"rowspan": cell.rows, "colspan": cell.columns}
            html += "<td" + "".join(f' {name}="{count}"' for name, count in spans.items() if count > 1)
            html += f">{escape(cell.text)}</td>"
        html += "</tr>"
    return html + "</table>"


if __name__ == "__main__":
    print(write_pages(Path(sys.argv[1]), find_faces()[0]))
