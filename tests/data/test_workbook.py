import random
import zipfile
from datetime import date, datetime
from pathlib import Path

import pytest
from support.workbooks import workbook

from ocrlab.data.formats import workbook as reader
from ocrlab.data.formats.number_formats import show_number
from ocrlab.data.labels import read_labels
from ocrlab.errors import UserError
from ocrlab.guards.defences import read_known_names

DAY = date(2024, 3, 5)
HEADER = ["image", "text"]


def labels(rows, *edit):
    return {sample.id: sample.text for sample in read_labels(Path(workbook("l.xlsx", rows, *edit)))}


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ("007", "007"),
        (1200, "1200"),
        (0.1 + 0.2, "0.3"),
        (886912345678, "886912345678"),
        (True, "TRUE"),
        ((7, "000"), "007"),
        ((912345678, "0000\\-000\\-000"), "0912-345-678"),
        ((1250.5, '"NT$"#,##0.00'), "NT$1,250.50"),
        ((1250.5, "[$€-407]\\ #,##0"), "€ 1,251"),
        ((-1250, "#,##0_);[Red](#,##0)"), "(1,250)"),
        ((-12, '0"元"'), "-12元"),
        ((0, '_-* #,##0_-;\\-* #,##0_-;_-* "-"??_-;_-@_-'), "-"),
        ((2.675, "0.00"), "2.68"),
        ((0.125, "0.0%"), "12.5%"),
        ((1234567, '#,##0,"K"'), "1,235K"),
        ((DAY, "yyyy/m/d"), "2024/3/5"),
        ((DAY, "mm-dd-yy"), "2024-03-05"),
        ((DAY, "d mmm yyyy;@"), "5 Mar 2024"),
        ((DAY, "[$-404]e/mm/dd;@"), "113/03/05"),
        ((DAY, '[$-404]ggge"年"m"月"d"日"'), "中華民國113年3月5日"),
        ((datetime(2024, 3, 5, 14, 7), "m/d h:mm AM/PM"), "3/5 2:07 PM"),
    ],
)
def test_a_cell_is_read_as_the_sheet_shows_it(cell, shown):
    assert labels([HEADER, ["a.jpg", cell]]) == {"a.jpg": shown}


def test_amounts_are_shown_as_python_formats_them():
    draw = random.Random(0)
    for _ in range(500):
        amount = draw.randrange(-(10 ** draw.randrange(1, 13)), 10**6) / 100
        assert show_number(amount, "#,##0.00") == f"{amount:,.2f}"


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("#N/A", "B2 shows the error #N/A"),
        ("=1+1", "B2 is a formula with no result"),
        (320106199712185113, "only 15 digits"),
        ((5, "[DBNum2]General"), "DBNum2"),
        ((1.5, "# ?/?"), "fractions"),
        ((1500, "0.0E+00"), "is not read"),
        ((DAY, "[$-411]ggge/m/d"), "not read in this language"),
    ],
)
def test_a_cell_that_shows_no_known_value_is_refused_only_where_it_is_used(cell, cause):
    with pytest.raises(UserError, match=cause):
        labels([HEADER, ["a.jpg", cell]])
    assert labels([[*HEADER, "note"], ["a.jpg", "甲", cell]]) == {"a.jpg": "甲"}


def test_a_formula_gives_its_saved_result():
    workbook("made.xlsx", [HEADER, ["a.jpg", ("=600*2", "#,##0")]])
    with zipfile.ZipFile("made.xlsx") as made, zipfile.ZipFile("l.xlsx", "w") as saved:
        for name in made.namelist():
            saved.writestr(name, made.read(name).replace(b"</f><v></v>", b"</f><v>1200</v>"))
    assert read_labels(Path("l.xlsx"))[0].text == "1,200"


def test_titles_merged_cells_and_other_sheets():
    def edit(sheet):
        sheet.merge_cells("A1:C1")
        sheet.merge_cells("C4:C5")
        sheet.parent.create_sheet("notes", 0).append(["Typed in March"])
        (old := sheet.parent.copy_worksheet(sheet)).sheet_state = "hidden"
        old["C4"] = "old"

    rows = [["Receipts"], [], [None, *HEADER], [None, "a.jpg", "甲"], [None, "b.jpg"], [None, "c.jpg"]]
    assert labels(rows, edit) == {"a.jpg": "甲", "b.jpg": "甲", "c.jpg": ""}
    with pytest.raises(UserError, match="Sheet, Sheet Copy all fit"):
        labels(rows, lambda sheet: sheet.parent.copy_worksheet(sheet))


@pytest.mark.parametrize("limit", ["MAX_SHEET_BYTES", "MAX_CELLS"])
def test_a_workbook_past_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(reader, limit, 3)
    with pytest.raises(UserError, match="over the limit"):
        labels([HEADER, ["a.jpg", "甲"]])


@pytest.mark.parametrize(
    "rows", [[["王建國"], ["趙敏"]], [["客戶"], ["編號", "姓名"], [1, "王建國"], [2, "趙敏"]]]
)
def test_known_names_may_be_a_workbook(rows):
    Path("names.txt").write_text("王建國\n趙敏\n", encoding="utf-8")
    assert vars(read_known_names(Path(workbook("names.xlsx", rows)))) == vars(
        read_known_names(Path("names.txt"))
    )
