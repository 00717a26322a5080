"""Layout never makes a name wrong, and never hides a wrong one."""

import re
from collections import Counter
from random import Random

import pytest

from ocrlab.data.synth.documents import word_documents
from ocrlab.scoring.names.document import read_document
from ocrlab.scoring.names.fields import read_fields

CLAUSES = [
    "甲方應於每月五日前給付租金，乙方不得拒收。",
    "本約一式二份，由甲方、乙方各執一份為憑。",
    "買受人如有異議，應於七日內通知開票人或負責人。",
]


def read(label, answer, scorer="strict", **values):
    entries = [
        {
            "name": name,
            "kind": "amount" if re.search(r"\d", value) else "person",
            "value": value,
            "start": label.index(value),
        }
        for name, value in values.items()
    ]
    readings, _ = read_document(label, read_fields(label, {"fields": entries}), answer, scorer)
    return [(it["found"], "unsure" if it["verdict"] == "unsure" else it["error"]) for it in readings]


def documents(seed, count=12):
    """Generated wordings; half also have clauses that repeat the role words and the first person's name."""
    rng = Random(seed)
    for wording, _ in word_documents(count, seed):
        people = [field for field in wording.fields if field["kind"] == "person"]
        if people[0]["value"] in people[1]["value"] or people[1]["value"] in people[0]["value"]:
            continue
        text = wording.text
        if rng.random() < 0.5:
            text += "\n" + "\n".join([*CLAUSES, f"如有疑問請洽{people[0]['value']}辦理。"])
        yield text, wording.fields, people, rng


def shuffled(text, rng):
    lines = text.split("\n")
    return "\n".join(rng.sample(lines, len(lines)))


def wrapped(text, rng):
    joined, width = text.replace("\n", ""), rng.randint(5, 30)
    return "\n".join(joined[start : start + width] for start in range(0, len(joined), width))


def each_line(form):
    return lambda text, rng: "\n".join(form(line) for line in text.split("\n"))


LAYOUTS = {
    "same": lambda text, rng: text,
    "preamble": lambda text, rng: f"好的，以下是圖片中的文字：\n\n{text}\n\n如需其他協助請告訴我。",
    "fence": lambda text, rng: f"```text\n{text}\n```",
    "no title": lambda text, rng: text.partition("\n")[2],
    "bold labels": each_line(lambda line: re.sub("^(.*：)", r"- **\1** ", line)),
    "bold values": each_line(lambda line: re.sub("：(.*)", r": **\1**", line)),
    "numbered": each_line(lambda line: f"1. {line}"),
    "table": each_line(lambda line: f"| {line.replace('：', ' | ')} |"),
    "html": each_line(lambda line: f"<tr><td>{line.replace('：', '</td><td>')}</td></tr>"),
    "no colons": each_line(lambda line: line.replace("：", "")),
    "value below": each_line(lambda line: line.replace("：", "：\n")),
    "spaced": each_line(lambda line: re.sub(r"(?<=[^\x00-\x7f])(?=[^\x00-\x7f])", " ", line)),
    "one line": lambda text, rng: text.replace("\n", " "),
    "joined": lambda text, rng: text.replace("\n", ""),
    "blank lines": lambda text, rng: text.replace("\n", "\r\n\r\n"),
    "wrapped": wrapped,
    "twice": lambda text, rng: f"{text}\n{text}",
}


def layouts(name, text, rng):
    yield LAYOUTS[name](text, rng)
    if name != "no title":
        yield LAYOUTS[name](shuffled(text, rng), rng)


def labelled(layout, fields):
    """In lines both shuffled and run together, nothing shows where one number ends and the next begins."""
    return [field for field in fields if field["kind"] == "person" or layout not in ("joined", "wrapped")]


def errors(text, fields, answer):
    readings, _ = read_document(text, read_fields(text, {"fields": fields}), answer)
    return {reading["name"]: reading["found"] for reading in readings if reading["verdict"] != "right"}


def replaced(text, *changes):
    for field, value in sorted(changes, key=lambda change: -change[0]["start"]):
        text = text[: field["start"]] + value + text[field["start"] + len(field["value"]) :]
    return text


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_leaves_every_field_right(layout):
    for text, fields, _, rng in documents(layout):
        for answer in layouts(layout, text, rng):
            assert errors(text, labelled(layout, fields), answer) == {}, answer


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_replaced_name_is_found_in_any_layout(layout):
    for text, fields, people, rng in documents(layout, 3):
        person, other = rng.sample(people, 2)
        name = person["value"]
        wrong = [name[:-1] + "鑫", "鑫" + name[1:], name[:-1], name[1:], "歐陽鑫", other["value"]]
        if layout != "wrapped":  # a character alone on the next line may as well be a stray mark
            wrong += [name + "鑫", "鑫" + name]
        for value in wrong:
            for answer in layouts(layout, replaced(text, (person, value)), rng):
                found = errors(text, rng.choice([labelled(layout, fields), [person]]), answer)
                assert list(found) == [person["name"]], answer
                # These hide where a wrong name ends, or which line it belongs to.
                if layout not in ("wrapped", "joined", "spaced", "value below"):
                    assert found[person["name"]] == value, answer


@pytest.mark.parametrize("layout", LAYOUTS)
def test_swapped_parties_are_both_wrong(layout):
    for text, fields, (first, second), rng in documents(layout, 6):
        swapped = replaced(text, (first, second["value"]), (second, first["value"]))
        for answer in layouts(layout, swapped, rng):
            assert set(errors(text, labelled(layout, fields), answer)) == {first["name"], second["name"]}, (
                answer
            )
            assert errors(text, [first], answer), answer


def test_a_dropped_line_loses_only_its_own_field():
    for text, fields, _, _ in documents(4):
        for line in text.split("\n"):
            start = text.index(line)
            lost = {field["name"]: "" for field in fields if start <= field["start"] < start + len(line)}
            answer = text[:start] + text[start + len(line) + 1 :]
            assert errors(text, fields, answer) == lost, answer


def test_misread_characters_around_the_fields_leave_them_right():
    verdicts = Counter()
    for text, fields, _, rng in documents(5, 120):
        inside = {field["start"] + step for field in fields for step in range(len(field["value"]))}
        around = [place for place, letter in enumerate(text) if place not in inside and letter.isalpha()]
        letters = list(text)
        for place in rng.sample(around, 2):
            letters[place] = rng.choice(["龜", "鬱", ""])
        readings, _ = read_document(text, read_fields(text, {"fields": fields}), "".join(letters))
        verdicts.update(reading["verdict"] for reading in readings)
    # A caption of which no letter is left is another caption.
    assert verdicts["wrong"] == 0 and verdicts["unsure"] < 0.01 * verdicts.total()


def test_slicing_by_offset_would_fail_where_alignment_does_not():
    for text, fields, people, rng in documents(6):
        answer = LAYOUTS["preamble"](text, rng)
        start, name = people[0]["start"], people[0]["value"]
        assert answer[start : start + len(name)] != name
        assert errors(text, fields, answer) == {}


CONTRACT = "合約\n甲方：王建國\n乙方：李淑芬\n金額：1,200元"
TWINS = (
    "甲方：青嵐貿易有限公司\n聯絡人：王建國\n電話：2501\n乙方：禾順印刷有限公司\n聯絡人：李淑芬\n電話：7733"
)
BARE = "甲方\n王建國\n乙方\n李淑芬"
RIGHT = [("王建國", None), ("李淑芬", None)]


def swap(text):
    return text.replace("王建國", "\0").replace("李淑芬", "王建國").replace("\0", "李淑芬")


@pytest.mark.parametrize(
    "label",
    [
        CONTRACT,
        TWINS,
        BARE,
        "甲方：王建國 乙方：李淑芬",
        "出席人員：王建國、李淑芬。\n散會",
        "茲有王建國向李淑芬借款新臺幣一萬元整",
        "姓名 金額\n王建國 1200\n李淑芬 300",
        "甲方代表人：王建國 身分證字號：A1\n乙方代表人：李淑芬 身分證字號：B2",
    ],
)
def test_other_shapes_of_document(label):
    names = {"a": "王建國", "b": "李淑芬"}
    assert read(label, f"內容如下：\n{label}\n以上。", **names) == RIGHT
    assert {error for _, error in read(label, swap(label), **names)}.isdisjoint({None, "unsure"})
    assert read(label, swap(label), a="王建國")[0][1] is not None
    assert read(label, label.replace("建國", "建國華"), **names) == [("王建國華", "extra_text"), RIGHT[1]]
    assert read(label, label.replace("淑芬", "淑"), **names) == [RIGHT[0], ("李淑", "missing_text")]


@pytest.mark.parametrize(
    ("label", "answer", "expected"),
    [
        (CONTRACT, "\n", ("", "left_out")),
        (CONTRACT, "合約\n甲方：\n乙方：李淑芬", ("", "left_out")),
        (CONTRACT, "合約\n乙方：王建國\n金額：1,200元", ("王建國", "unsure")),
        (CONTRACT, "王建國", ("王建國", None)),
        (CONTRACT, "Party A: 王建國\nParty B: 李淑芬", ("王建國", None)),
        (CONTRACT, "Lessor: 王建國\nLessee: 李淑芬", ("王建國", "unsure")),
        (CONTRACT, "<lessee>王建國</lessee>", ("王建國", "unsure")),
        (CONTRACT, "甲方（委託人）：王建國（簽章）\n乙方：李淑芬", ("王建國", None)),
        (CONTRACT, "甲方1王建國\n乙方：李淑芬", ("王建國", None)),
        (CONTRACT, "合约\n甲方：王建国\n乙方：李淑芬", ("王建国", "script")),
        (CONTRACT, "甲方：[未知]\n乙方：李淑芬", ("[未知]", "unreadable")),
        (CONTRACT, "甲方：王建[未知]\n乙方：李淑芬", ("王建[未知]", "unreadable")),
        (CONTRACT, "甲方：王□國\n乙方：李淑芬", ("王□國", "unreadable")),
        (CONTRACT, "<think>甲方：王建國\n乙方</think>甲方：王健國", ("王健國", "look_alike")),
        (CONTRACT, "這是甲方王建國的合約。\n甲方：王建華\n乙方：李淑芬", ("王建華", "unrelated")),
        (TWINS, TWINS.replace("聯絡人：王建國\n", ""), ("", "left_out")),
        (TWINS, "\n".join(TWINS.split("\n")[3:] + TWINS.split("\n")[:3]), ("王建國", None)),
        (BARE, "乙方\n李淑芬\n甲方\n王建國", ("王建國", None)),
        (BARE, "甲方\n乙方\n李淑芬", ("", "left_out")),
        ("王建國", "王建華", ("王建華", "unrelated")),
        ("王建國", "陳大文", ("陳大文", "unrelated")),
        ("王建國", "圖中的名字是：王建國。", ("王建國", None)),
        ("甲方：王建國\n簽名：王建國", "甲方：王建華\n簽名：王建國", ("王建華", "unrelated")),
        ("甲方：王建國\n簽名：王建國", "甲方：王建國\n簽名：王建華", ("王建國", None)),
        ("甲方：王建國\n簽名：王建國", "簽名：王建國", ("", "left_out")),
    ],
)
def test_cases(label, answer, expected):
    assert read(label, answer, a="王建國") == [expected]


@pytest.mark.parametrize(
    ("value", "written", "error"),
    [
        ("1,200", "1,200,000", "extra_text"),
        ("1,200", "-1,200", "extra_text"),
        ("1,200", "1.200", "unrelated"),
        ("1200", "12000000", "extra_text"),
        ("1200", "１２００", None),
        ("1,200", "1200", None),
        ("200", "1 200", "extra_text"),
        ("12.50", "12.5", None),
        ("राम", "रामा", "extra_text"),
        ("Maria Silva", "Maria Silva da Costa", "extra_text"),
        ("¥1,200.00", "**¥1,200.00**", None),
        ("¥1,200.00", "$1,200.00", "punctuation"),
        ("-500", "500", "missing_text"),
        ("5%", "5 %", None),
        ("𠮷田", "吉田", "unrelated"),
        ("John Smith", "John\nSmith", None),
        ("John Smith", "John Smithe", "extra_text"),
        ("John Smith", "JOHN SMITH", "case"),
    ],
)
def test_values_that_are_not_chinese_names(value, written, error):
    (reading,) = read(f"收據\n合計：{value}\n謝謝", f"# 收據\n合計: {written}\n謝謝", a=value)
    assert reading[1] == error


def test_an_answer_that_loops_is_still_read():
    assert read(CONTRACT, "甲方：王建華\n" * 6000, a="王建國") == [("王建華", "unrelated")]


INVOICE = "Invoice\nBill To: José García\nShip To: Sean O'Brien\nWitness: Ann Lee\nTotal: $50.00"
WITNESSED = "合約\n乙方：方芳\n見證人：李明"


@pytest.mark.parametrize(
    ("label", "value", "old", "new", "found"),
    [
        (WITNESSED, "方芳", "方芳\n見證人", "方芳鑫\n證明人", "方芳鑫"),
        (WITNESSED, "方芳", "見證人", "證明人", "方芳"),
        (CONTRACT, "王建國", "甲方：王建國", "<lessor>鄭王建國</lessor>", "鄭王建國"),
        (CONTRACT, "王建國", "甲方：王建國", "<p>甲万王建國</p>", "王建國"),
        (INVOICE, "José García", "García", "García López", "José García López"),
        (INVOICE, "Ann Lee", "Lee", "Lee-Smith", "Ann Lee-Smith"),
        (INVOICE, "Ann Lee", "Lee", "Lee García", "Ann Lee García"),
        (INVOICE, "Ann Lee", "Lee\n", "Lee-", "Ann Lee"),
        (INVOICE, "Ann Lee", "Witness", "Witnessed by", "Ann Lee"),
        (INVOICE, "$50.00", "$", "-$", "-$50.00"),
        (INVOICE, "50.00", "$", "−", "−50.00"),
        ("Total:-$50.00", "$50.00", "-", " ", "$50.00"),
        ("Total: -$50.00", "-$50.00", "50", "60", "-$60.00"),
    ],
)
def test_the_edges_of_a_value(label, value, old, new, found):
    ((text, error),) = read(label, label.replace(old, new), a=value)
    assert (text, error is None) == (found, found == value)


@pytest.mark.parametrize(
    ("value", "written"),
    [("Smith & Sons", "Smith &amp; Sons"), ("Sean O'Brien", "Sean O&#39;Brien"), ("王建國", "王建\u200b國")],
)
def test_escaped_and_invisible_marks_are_markup(value, written):
    assert read(f"Payee: {value}", f"<td>Payee</td><td>{written}</td>", a=value)[0][1] is None


def test_a_repeated_name_on_a_line_of_its_own_may_move():
    lines = ["Paid to John Smith in full.", "Kind regards,", "John Smith", "Accounts Department"]
    label = "\n".join(lines)
    fields = [{"name": "signer", "kind": "person", "value": "John Smith", "start": label.rindex("John")}]
    assert errors(label, fields, "\n".join(reversed(lines))) == {}
    assert errors(label, fields, "\n".join([lines[3], lines[1], lines[0]])).keys() == {"signer"}


def test_a_like_name_in_running_text_does_not_displace_an_intact_one():
    label = "Between us (Landlord) and John Smith (Tenant).\nLandlord: John Smithson\nTenant: John Smith"
    assert read(label, label.replace("\n", " "), a="John Smithson") == [("John Smithson", None)]
