from pathlib import Path

import pytest
from support.needs import REPO

from ocrlab.data.synth.documents import word_documents
from ocrlab.errors import UserError
from ocrlab.guards.defences import Document, Doubt, missing, read_otherwise
from ocrlab.guards.finding import choose_form, find_values
from ocrlab.tasks.template import Slot, read_template

FORM = {"a": Slot(after=["甲方", "出租人"]), "b": Slot(after=["乙方"])}


def test_the_generators_template_finds_every_person():
    forms = read_template(REPO / "src/ocrlab/data/synth/template.yaml")
    for wording, _ in word_documents(120, 3):
        people = {field["name"]: [field["value"]] for field in wording.fields if field["kind"] == "person"}
        assert choose_form(forms, wording.text)[1] == people


@pytest.mark.parametrize(
    ("answer", "values"),
    [
        ("甲方：王建國\n乙方：李淑芬", ["王建國"]),
        ("甲方王建國乙方李淑芬", ["王建國"]),
        ("- **甲方**: **王建國**\n", ["王建國"]),
        ("| 甲方 | 王建國 |\n| 乙方 | 李淑芬 |", ["王建國"]),
        ("甲 方 : 王 建 國\n", ["王 建 國"]),
        ("甲方：\n王建國\n", ["王建國"]),
        ("甲方：王建國 電話：2501", ["王建國"]),
        ("甲方：王建國 先生簽章", ["王建國"]),
        ("甲方（簽章）：王建國（以下簡稱甲方）", ["王建國"]),
        ("甲方應按月付款。\n出租人：王建國", ["王建國"]),
        ("甲方：王建國\n簽名\n甲方：王建華", ["王建國", "王建華"]),
        ("甲方：John Smith\n", ["John Smith"]),
        ("甲方：王[未知]國\n", ["王[未知]國"]),
        ("甲方：\n乙方：李淑芬", []),
        ("甲方：\n電話：2501", []),
        ("", []),
        ('```json\n{"a": "王建國", "b": null}\n```', ["王建國"]),
        ('{"text": "甲方：王建國\\n乙方：李淑芬"}', ["王建國"]),
    ],
)
def test_values_follow_their_role_words(answer, values):
    assert find_values(FORM, answer)["a"] == values


@pytest.mark.parametrize(
    ("answer", "values"),
    [
        ("姓名\n王建國\n家屬\n姓名\n年齡\n職業", ["王建國"]),
        ("| 姓名 | 與本人關係 | 電話 |", []),
        ("申請人姓名及家庭地址", []),
        ("姓名\nDate of Birth", []),
        ("姓名\n組別", []),
        *((f"姓名\n{name}", [name]) for name in ("工建國", "王健康", "關山月", "Ida Agee", "Name 王建國")),
    ],
)
def test_a_heading_is_no_name_but_a_misread_name_is(answer, values):
    assert find_values({"a": Slot(after=["姓名"], headings=["組別"])}, answer)["a"] == values


def test_an_optional_field_may_be_absent_unless_all_are():
    form = {"a": Slot(after=["甲方"], optional=True), "b": Slot(after=["乙方"], optional=True)}

    def doubted(answer, **more):
        return [
            it.field for it in missing(Document("a.png", answer, form, find_values(form, answer), **more))
        ]

    assert doubted("甲方：王建國") == []
    assert doubted("甲方：王建國\n乙方：[未知]") == ["b"]
    assert doubted("") == ["a", "b"]
    assert doubted("甲方：王建國", is_whole=False) == [""]


def test_a_role_word_is_never_taken_for_the_dressing_of_another():
    form = {"firm": Slot(after=["甲方"]), "person": Slot(after=["姓名"])}
    assert find_values(form, "甲方：\n姓名：王建國") == {"firm": [], "person": ["王建國"]}


def test_other_kinds_keep_their_punctuation():
    form = {
        "total": Slot(after=["金額"], before=["元"], kind="amount"),
        "tax": Slot(after=["稅額"], kind="amount"),
    }
    assert find_values(form, "金額：1,200.50元\n稅額：-60\n") == {"total": ["1,200.50"], "tax": ["-60"]}


def test_lost_and_unreadable_fields_always_go_to_review():
    document = Document("a.png", "", FORM, find_values(FORM, "甲方：[未知]"))
    assert list(missing(document)) == [
        Doubt("a", "[未知]", "marked as unreadable"),
        Doubt("b", "", "not found in the answer"),
    ]


@pytest.mark.parametrize(
    ("box", "second", "reasons"),
    [
        ([0, 0, 1, 1], "：王建國", []),
        ([0, 0, 1, 1], "甲方:王建國", []),
        ([0, 0, 1, 1], "王建國華", ["the second reader read it otherwise"]),
        ([0, 0, 1, 1], "", ["the second reader could not read it"]),
        (None, "合約\n甲方：王建國\n", []),
        (None, "王建國", ["the second reader could not read it"]),
    ],
)
def test_the_second_reading_is_of_a_box_or_of_the_page(box, second, reasons):
    document = Document("a.png", "", {"a": Slot(after=["甲方"], box=box)}, {"a": ["王建國"]})
    assert [doubt.reason for doubt in read_otherwise(document, {"a": second})] == reasons


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- 甲方", "maps field names"),
        ("a: {aftr: 甲方}", "did you mean 'after'"),
        ("a: {after: 甲方, box: [10, 20, 110, 50]}", "shares of the image's size"),
        ("a: {after: '：'}", "is no word"),
    ],
)
def test_a_faulty_template_names_its_fault(text, message):
    Path("template.yaml").write_text(text, "utf-8")
    with pytest.raises(UserError, match=message):
        read_template(Path("template.yaml"))


@pytest.mark.parametrize("name", ["Victoria Stone", "Ann Tomlin", "Ann Sato", "Émile Zola"])
@pytest.mark.parametrize("between", ["\n", " ", ""])
def test_a_latin_name_is_found_whole(name, between):
    form = {"a": Slot(after=["From"]), "b": Slot(after=["To"])}
    assert find_values(form, f"From: {name}{between}To: Bill Page") == {"a": [name], "b": ["Bill Page"]}
