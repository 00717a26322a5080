"""A value that is only a part of what was read, or stands in another's place, is never right."""

import pytest

from ocrlab.scoring.names.document import read_document
from ocrlab.scoring.names.fields import read_fields

PAGE = "Invoice 7781\nEntry: {}\nThank you".format
RECEIPT = """Date: 22/05/2024
Gadget 50.00
Subtotal 250.00
Tax 12.50
Total 262.50
Cash 300.00
Due date: 21/06/2024"""


def verdicts(label, answer, kind, **values):
    entries = [{"name": name, "kind": kind, "value": value} for name, value in values.items()]
    return [it["verdict"] for it in read_document(label, read_fields(label, {"fields": entries}), answer)[0]]


def swapped(text, one, other):
    return text.replace(one, "\0").replace(other, one).replace("\0", other)


MORE_DIGITS = ["1, 200", "1，200", "200, 000", "200. 50", ".200", "200O", "l200"]
SCALES = ["200萬", "壹萬200", "200K", "200 million", "200%"]
SIGNS = ["- 200", "—200", "△200", "負200", "（200）", "( 200 )", "-**200**"]


@pytest.mark.parametrize("written", MORE_DIGITS + SCALES + SIGNS)
def test_an_amount_with_more_to_it_is_not_right(written):
    for label in (PAGE("200"), ""):
        assert verdicts(label, PAGE(written), "amount", total="200") != ["right"]


@pytest.mark.parametrize("written", ["- 200", "200萬", "200%", "200, 300"])
def test_what_the_label_prints_beside_an_amount_is_no_fault(written):
    assert verdicts(PAGE(written), f"# {PAGE(written)}", "amount", total="200") == ["right"]


@pytest.mark.parametrize(
    ("kind", "value", "written", "shows_without_text"),
    [
        ("id", "12345678", "AB-12345678", True),
        ("id", "INV-001", "INV-001A", True),
        ("person", "Brien", "O'Brien", True),
        ("person", "Maria Silva", "**Maria Silva** Costa", True),
        ("person", "買買提", "買買提·艾力", True),
        ("organisation", "Acme", "Acme & Sons", True),
        ("amount", "貳仟元整", "壹萬貳仟元整", True),
        ("person", "Maria Silva", "J. Maria Silva", False),
        ("person", "Maria Silva", "Maria Silva\nda Costa", False),
        ("person", "山田", "山田 太郎", False),
        ("address", "中山路12號", "中山路12號3樓", False),
        ("date", "2024年5月", "2024年5月2日", False),
    ],
)
def test_a_piece_of_a_longer_value_is_not_right(kind, value, written, shows_without_text):
    for label in (PAGE(value), "")[: 1 + shows_without_text]:
        assert verdicts(label, PAGE(written), kind, it=value) != ["right"]


def test_a_doubled_last_character_is_not_right():
    assert verdicts("母 林美玲 58 家管", "母林美玲玲58家管", "person", it="林美玲") == ["wrong"]


def test_amounts_and_dates_that_changed_places_are_not_right():
    upside_down = "\n".join(reversed(RECEIPT.split("\n")))
    by_column = "Gadget\nSubtotal\nTax\nTotal\nCash\n50.00\n250.00\n12.50\n262.50\n300.00"
    amounts = {"subtotal": "250.00", "total": "262.50"}
    for answer in (upside_down, by_column):
        assert verdicts(RECEIPT, answer, "amount", **amounts) == ["right", "right"]
        assert "right" not in verdicts(RECEIPT, swapped(answer, *amounts.values()), "amount", **amounts)
    assert verdicts(RECEIPT, swapped(upside_down, "22/05", "21/06"), "date", it="22/05/2024") != ["right"]


@pytest.mark.parametrize(
    "label", ["Bill To: Ann Lee\nShip To: Jo Carter", "Bill To:\nAnn Lee\nShip To:\nJo Carter"]
)
def test_a_heading_row_is_read_with_bare_attributes(label):
    rows = (("<b>Bill To</b>", "Ship To"), ("Ann Lee", "Jo Carter"))
    table = "".join("<tr>" + "".join(f"<td colspan=1>{it}</td>" for it in row) + "</tr>" for row in rows)
    names = {"bill": "Ann Lee", "ship": "Jo Carter"}
    assert verdicts(label, table, "person", **names) == ["right", "right"]
    assert verdicts(label, swapped(table, *names.values()), "person", **names) == ["wrong", "wrong"]


def test_pages_that_disagree_leave_a_field_unsure():
    pages = '{{"buyer": "王建國"}}\n\n{{"buyer": "{}"}}'.format
    found = [verdicts("", pages(it), "person", buyer="王建國") for it in ("", "王建國", "王建華")]
    assert found == [["right"], ["right"], ["unsure"]]


def test_a_whole_number_counts_in_json_that_is_cut_off():
    answer = '{"buyer": "Ann", "rent": 12000, "tax": 60'
    assert verdicts("", answer, "amount", buyer="Ann", rent="12000", tax="60") == ["right", "right", "wrong"]


def test_a_column_named_as_its_caption_shows_a_swap():
    answer, names = "甲方：王建國\n乙方：李淑芬", {"甲方": "王建國", "乙方": "李淑芬"}
    assert verdicts("", answer, "person", **names) == ["right", "right"]
    assert verdicts("", swapped(answer, *names.values()), "person", **names) == ["unsure", "unsure"]


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        ("\n- ", "right"),
        (" |\n| ", "right"),
        ("\n## ", "right"),
        ("\nTel 4021\n", "unsure"),
        (" - ", "wrong"),
    ],
)
def test_a_wrapped_value_may_have_layout_between_its_lines(between, expected):
    value = "12 Jalan Tampoi,\n81200 Johor Bahru"
    for label in (PAGE(value), ""):
        assert verdicts(label, PAGE(value.replace("\n", between)), "address", it=value) == [expected]


def test_a_lost_letter_is_not_made_up_from_the_next_word():
    label = "姓名 王建國\n國籍 中華民國"
    assert verdicts(label, label.replace("建國", "建"), "person", it="王建國") != ["right"]
