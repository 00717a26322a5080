"""Draws the demo pages, with their ground truth in OmniDocBench's format. All that they say is made up.

`python -m ocrlab.data.synth.pages FOLDER` makes data/demo/pages again.
"""

import re
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from ocrlab._util.files import Row, write_json
from ocrlab.data.synth.fonts import Face, find_faces


@dataclass(frozen=True)
class _Text:
    text: str
    category: str = "text_block"


@dataclass(frozen=True)
class _Formula:
    latex: str


@dataclass(frozen=True)
class _Cell:
    text: str
    rows: int = 1
    columns: int = 1


@dataclass(frozen=True)
class _Table:
    rows: list[list[_Cell]]


_Part = _Text | _Formula | _Table


@dataclass(frozen=True)
class _Sheet:
    image: str
    attributes: dict[str, str]
    bands: list[list[list[_Part]]]  # from top to bottom; each has columns, and each column has blocks
    footer: str


_NEWSLETTER = _Sheet(
    "columns.png",
    {"data_source": "newspaper", "language": "traditional_chinese", "layout": "double_column"},
    [
        [[_Text("河濱圖書館重新開放", "title")]],
        [
            [
                _Text(
                    "歷經八個月的整修，河濱圖書館將在下週六重新開放。一樓改為親子閱讀區，二樓增設六十個座位。"
                ),
                _Text("開館當天備有導覽活動，民眾可在服務台免費報名。"),
            ],
            [
                _Text("館方表示，屋頂的太陽能板可供應全館三成用電，雨水則回收用來澆灌中庭的花草。"),
                _Text("整修期間借出的圖書，請在月底以前歸還，不收逾期費用。"),
            ],
        ],
    ],
    "社區通訊 第十二期",
)
_REPORT = _Sheet(
    "table.png",
    {"data_source": "research_report", "language": "traditional_chinese", "layout": "single_column"},
    [
        [
            [
                _Text("茶園產量報告", "title"),
                _Text("今年春季雨量充足，北坡的收成比去年增加，南坡則因霜害略為減少。"),
                _Text("表一 各區產量（公斤）", "table_caption"),
                _Table(
                    [
                        [_Cell("產區", rows=2), _Cell("產量", columns=2)],
                        [_Cell("去年"), _Cell("今年")],
                        [_Cell("北坡"), _Cell("1,240"), _Cell("1,385")],
                        [_Cell("南坡"), _Cell("960"), _Cell("872")],
                    ]
                ),
                _Text("明年將在南坡加裝防霜風扇。"),
            ]
        ]
    ],
    "內部參考資料",
)
_NOTES = _Sheet(
    "formulas.png",
    {"data_source": "book", "language": "english", "layout": "single_column"},
    [
        [
            [
                _Text("Motion on a slope", "title"),
                _Text("A cart that speeds up at a steady rate covers the distance"),
                _Formula(r"s = v_{0}t + \frac{1}{2}at^{2}"),
                _Text("Its mean speed over the run lies halfway between the first and the last:"),
                _Formula(r"u = \frac{p + q}{2}"),
                _Text("Neither result depends on the mass of the cart."),
            ]
        ]
    ],
    "Mechanics, lesson 4",
)
PAGES = (_NEWSLETTER, _REPORT, _NOTES)


_WIDTH, _HEIGHT, _MARGIN, _GUTTER = 900, 600, 50, 50
_SIZE, _TITLE_SIZE, _SIDE_SIZE, _FORMULA_SIZE, _SCRIPT_SIZE = 22, 34, 17, 28, 18
_ROW_HEIGHT, _GAP = 46, 22
_SIZES = {"title": _TITLE_SIZE, "text_block": _SIZE}
# A Latin word or a character, with the punctuation that may not begin a line.
_UNBREAKABLE = re.compile(r"(?:[!-~]+|\S)[，。、；：]? ?")
_FORMULA_PART = re.compile(r"\\frac\{(?P<over>.*?)\}\{(?P<under>.*?)\}|(?P<shift>[_^])\{(?P<script>.*?)\}|.")


def write_pages(folder: Path, face: Face) -> Path:
    """Writes the pages and returns their label file."""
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

    def text(self, block: _Text, left: int, top: int, width: int) -> int:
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

    def table(self, block: _Table, left: int, top: int, width: int) -> int:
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

    def formula(self, block: _Formula, left: int, top: int, width: int) -> int:
        """Draws plain characters, scripts and fractions, none of them nested."""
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


def _draw_page(pen: _Pen, sheet: _Sheet) -> Row:
    blocks: list[Row] = []

    def place(block: _Part, left: int, top: int, width: int, order: int | None) -> int:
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
    place(_Text(sheet.footer, "footer"), _MARGIN, _HEIGHT - _MARGIN, inner, None)
    info = {"image_path": sheet.image, "page_no": 1, "width": _WIDTH, "height": _HEIGHT}
    return {
        "page_info": info | {"page_attribute": sheet.attributes},
        "layout_dets": blocks,
        "extra": {"relation": []},
    }


def _draw_block(pen: _Pen, block: _Part, left: int, top: int, width: int) -> int:
    match block:
        case _Text():
            return pen.text(block, left, top, width)
        case _Table():
            return pen.table(block, left, top, width)
        case _Formula():
            return pen.formula(block, left, top, width)


def _content(block: _Part) -> dict[str, Any]:
    match block:
        case _Text():
            return {"category_type": block.category, "text": block.text, "attribute": {}}
        case _Formula():
            return {"category_type": "equation_isolated", "latex": f"$$\n{block.latex}\n$$", "attribute": {}}
        case _Table():
            return {"category_type": "table", "html": _html(block), "attribute": {}}


def _html(table: _Table) -> str:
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
