"""Answers in the shapes that vision-language models give: the verdict is that of a plain transcription."""

import pytest

from ocrlab.guards.finding import find_values
from ocrlab.scoring.names.document import read_document
from ocrlab.scoring.names.fields import read_fields
from ocrlab.tasks.template import Slot

LEASE = "租賃合約\n甲方：{a}\n乙方：{b}\n地址：復興路364號12樓\n月租金：55,580元"
CHINESE, LATIN = ("王建國", "李淑芬"), ("John Smith", "Mary Jones")
ANSWERS = {
    "heading row": "| 甲方 | 乙方 | 地址 |\n|---|---|---|\n| {a} | {b} | 復興路364號12樓 |",
    "other order": "| 序 | 乙方（承租人） | 甲方（出租人） |\n|:-|:-|:-|\n| 1 | {b} | {a} |",
    "html": '<table><tr><th>甲方</th><th>乙方</th></tr><tr><td class="x">{a}</td><td>{b}</td></tr></table>',
    "pairs in a row": "| 甲方 | {a} | 乙方 | {b} |\n|-|-|-|-|\n| 地址 | 復興路 | 月租金 | 55,580元 |",
    "side by side": "甲方： 乙方：\n{a} {b}",
    "column by column": "甲方：\n乙方：\n{a}\n{b}",
    "remark": "* **甲方（出租人）**：{a}\n* **乙方（承租人）**：{b}",
    "remark in a cell": "| 甲方（出租人） | {a} |\n| 乙方（承租人） | {b} |",
    "bilingual": "- 甲方 (Party A): {a}\n- 乙方 (Party B): {b}",
    "sentence": "這份合約的甲方是{a}，乙方為「{b}」。",
    "name of": "**甲方**\n- 姓名：{a}\n\n乙方姓名：{b}",
    "field names": "Party B: {b}\nParty A: {a}",
    "seal": "甲方：{a} [印章]\n乙方：{b}（蓋章）\n地址：復興路364號12樓",
    "tex": "甲方：$\\underline{{\\text{{{a}}}}}$\n乙方：$\\underline{{\\text{{{b}}}}}$",
    "escaped lines": "甲方：{a}\\n乙方：{b}\\n地址：復興路364號12樓",
    "tokens": "<|begin_of_box|>甲方：{a}\n乙方：{b}<|end_of_box|>",
    "json, other case": '```json\n{{"partyB": "{b}", "Party A": "{a}"}}\n```',
    "json, nested": '{{"party_b": {{"name": "{b}"}}, "party_a": {{"name": "{a}"}}}}',
    "json, by label": '{{"\\u7532\\u65b9": {{"姓名": "{a}"}}, "乙方": {{"姓名": "{b}"}}}}',
    "json, pairs": '[{{"label": "甲方", "value": "{a}"}}, {{"label": "乙方", "value": "{b}"}}]',
    "json lines": '{{"text": "甲方：{a}"}}\n{{"text": "乙方：{b}"}}',
    "python": "{{'party_b': '{b}', 'party_a': '{a}'}}",
}


def errors(label, answer, people, written):
    text, named = label.format(a=people[0], b=people[1]), zip(("party_a", "party_b"), people, strict=True)
    fields = read_fields(text, {"fields": [{"name": n, "kind": "person", "value": v} for n, v in named]})
    readings, _ = read_document(text, fields, answer.format(a=written[0], b=written[1]))
    return [reading["found"] if reading["verdict"] != "right" else None for reading in readings]


def assert_judged_as_plain_text(label, answer, people, wrong_names):
    first, second = people
    assert errors(label, answer, people, people) == [None, None]
    assert None not in errors(label, answer, people, (second, first))
    for wrong in wrong_names:
        found, other = errors(label, answer, people, (wrong, second))
        assert found and found in wrong and other is None


@pytest.mark.parametrize("shape", ANSWERS)
def test_labels_may_be_dressed_or_stand_above(shape):
    assert_judged_as_plain_text(LEASE, ANSWERS[shape], CHINESE, ["王建華", "王建國華", "王建"])


@pytest.mark.parametrize("shape", ANSWERS)
def test_the_guards_read_the_same_shapes(shape):
    form = {"party_a": Slot(after=["甲方"]), "party_b": Slot(after=["乙方"])}
    found = find_values(form, ANSWERS[shape].format(a="王建國", b="李淑芬"))
    assert found == {"party_a": ["王建國"], "party_b": ["李淑芬"]}


@pytest.mark.parametrize(
    ("label", "answer"),
    [
        ("甲方 乙方\n{a} {b}\n2026年2月3日", "乙方：{b}\n甲方：{a}\n2026年2月3日"),
        ("甲方：{a} 乙方：{b}\n2026年2月3日", "乙方：{b}\n甲方：{a}"),
        ("姓名 部門\n{a} 業務\n{b} 會計", "1. 姓名：{a}，部門：業務\n2. 姓名：{b}，部門：會計"),
        ("甲方（出租人）：{a}\n乙方（承租人）：{b}\n甲方為屋主。", "乙方：{b}\n甲方：{a}\n甲方為屋主。"),
    ],
)
def test_the_reference_may_be_the_table_or_have_the_remarks(label, answer):
    assert_judged_as_plain_text(label, answer, CHINESE, ["王建華", "王建國華"])


INVOICE = "INVOICE\nBill to: {a}\nHigh Street, Leeds\nContact: {b}\nTotal due: $1,200.00"


@pytest.mark.parametrize(
    "answer",
    [
        INVOICE,
        INVOICE.replace("\n", " "),
        "Here it is:\n\n**Bill To:**  \n{a}  \nHigh Street, Leeds\n\n**Contact:** {b}",
        "| Bill to | Contact | Total due |\n|---|---|---|\n| {a} | {b} | $1,200.00 |",
    ],
)
def test_a_latin_name_with_a_word_more_or_less_is_wrong(answer):
    wrong = ["John Smith Baker", "Peter John Smith", "John Smithson", "John Baker", "John"]
    assert_judged_as_plain_text(INVOICE, answer, LATIN, wrong)
