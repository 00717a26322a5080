import json
from pathlib import Path

import pytest
from support.commands import ocrlab, refusal
from support.pdfs import bars
from support.workbooks import workbook

from ocrlab import score
from ocrlab.data.fetch import fetch, stamp
from ocrlab.data.predictions import read_predictions
from ocrlab.errors import UserError
from ocrlab.params import parse_params, read_yaml
from ocrlab.tasks import read_task_labels

KINDS = {"客戶": "person", "總額": "amount"}
OPTIONS = ["--field", "客戶=person", "--field", "總額=amount"]
TABLE = "image,客戶,總額,shop\na.pdf,王建國,1200,north\nb.pdf,趙敏,,south\n"


def save(name, content):
    Path(name).write_text(content, encoding="utf-8")
    return Path(name)


def values(samples):
    return {it.id: {field["name"]: field["value"] for field in it.annotation["fields"]} for it in samples}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("l.csv", TABLE),
        ("l.csv", "總額;1200\n" + TABLE.replace(",", ";").replace("image", "掃描檔")),
        ("l.jsonl", '{"image": "a.pdf", "客戶": "王建國", "總額": 1200}\n{"image": "b.pdf", "客戶": "趙敏"}'),
    ],
)
def test_columns_become_fields_and_an_empty_cell_is_left_out(name, content):
    task, samples = read_task_labels(save(name, content), fields=KINDS)
    assert (task.name, [sample.text for sample in samples]) == ("names", ["", ""])
    assert values(samples) == {"a.pdf": {"客戶": "王建國", "總額": "1200"}, "b.pdf": {"客戶": "趙敏"}}


@pytest.mark.parametrize(
    ("kind", "cell", "cause"),
    [
        ("date", "45376", "number for a day"),
        ("id", "8.86912E+11", "exponent"),
        ("Amount", "#N/A", "no value"),
    ],
)
def test_a_value_that_a_spreadsheet_damaged_is_refused(kind, cell, cause):
    labels = save("l.csv", f"image,x\na.pdf,{cell}\n")
    with pytest.raises(UserError, match=f"line 2: x: .*{cause}"):
        read_task_labels(labels, fields={"x": kind})
    assert values(read_task_labels(labels, fields={"x": "note"})[1]) == {"a.pdf": {"x": cell}}


def test_a_list_of_fields_needs_no_text():
    row = {"image": "a.pdf", "fields": [{"name": "客戶", "kind": "person", "value": "趙敏"}]}
    task, samples = read_task_labels(save("l.jsonl", json.dumps(row)))
    assert (task.name, samples[0].text, values(samples)) == ("names", "", {"a.pdf": {"客戶": "趙敏"}})


def test_a_vendors_row_is_an_answer_by_field_whatever_names_its_files():
    task, samples = read_task_labels(save("l.csv", TABLE), fields=KINDS)
    rows = [["id", "檔案", "總額", "客戶"], [1, "b", None, "趙敏"], [2, "a", (1200, "#,##0"), "王建図"]]
    answers = read_predictions(Path(workbook("v.xlsx", rows)), samples, None, task.labels).answers
    assert list(map(json.loads, answers)) == [
        {"客戶": "王建図", "總額": "1,200"},
        {"客戶": "趙敏", "總額": ""},
    ]
    with pytest.raises(UserError, match="no column for the fields '總額'"):
        read_predictions(save("v.csv", "image,客戶\na.pdf,王建國\n"), samples, None, task.labels)


@pytest.mark.parametrize(("first", "accuracy"), [("", 1), ("王建國", 1), ("王建図", 0.5)])
def test_each_page_answers_for_the_fields_that_it_has(first, accuracy):
    pages = [{"客戶": first, "總額": ""}, {"客戶": "王建國", "總額": "1,200"}]
    answers = save("v.jsonl", json.dumps({"image": "a.pdf", "text": "\n".join(map(json.dumps, pages))}))
    labels = save("l.csv", "image,客戶,總額\na.pdf,王建國,1200\n")
    assert score(labels, answers, fields=KINDS).metrics["field_accuracy"] == accuracy


def test_fields_may_stand_beside_a_transcription():
    labels = save("l.csv", "image,text,客戶,總額\na.pdf,客戶：王建國 總額：1200,王建國,1200\n")
    answers = save("v.tsv", "a.pdf\t客戶：王建図 總額：1200\n")
    for result in score(labels, answers, fields=KINDS), score(labels, answers, field=OPTIONS[1::2]):
        assert (result.metrics["nrr"], result.metrics["field_accuracy"]) == (1, 0.5)
        assert 0 < result.metrics["cer"] < 0.1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "--field '客戶=KIND' --field '總額=KIND'"),
        (["--field", "客戶"], "write COLUMN=KIND"),
        (["--field", "客戶=person", "--field", "金額=amount"], "no column for the fields '金額'"),
        ([*OPTIONS, "--task", "text"], "scores no fields"),
    ],
)
def test_a_wrong_or_missing_option_is_explained(options, cause):
    save("l.csv", TABLE)
    assert cause in refusal("score", "l.csv", "l.csv", *options)


def test_init_takes_pdfs_and_a_workbook_that_names_them_without_a_suffix():
    for name in "007", "008":
        Path(f"{name}.pdf").write_bytes(bars(2))
    rows = [["序號", "單號", "客戶", "總額"], [1, (7, "000"), "王建國", 1200], [2, "008.pdf", "趙敏", 80]]
    ocrlab("init", "lab", "--data", workbook("l.xlsx", rows), *OPTIONS)
    entry = parse_params(read_yaml(Path("lab/params.yaml"))).benchmarks["my_data"]
    assert entry.json_schema["required"] == list(KINDS) and "JSON" in entry.prompt
    assert entry.thresholds == {"field_accuracy": "95%", "nrr": "5%"}
    first = fetch(entry.source, entry.label_format).samples[0]
    assert (first.id, first.pages) == ("007", ("007.pdf#page=1", "007.pdf#page=2"))
    before = stamp(entry.source, entry.label_format)
    Path("007.pdf").write_bytes(bars(1))
    assert stamp(entry.source, entry.label_format) != before
    Path("007.png").touch()
    with pytest.raises(UserError, match=r"both 007\.pdf and 007\.png fit"):
        fetch(entry.source, entry.label_format)


def test_a_vendors_column_that_a_spreadsheet_rewrote_is_refused_but_one_odd_cell_is_scored():
    labels = save("l.csv", "image,x\na.pdf,2024-03-25\nb.pdf,2024-03-26\n")
    options = {"fields": {"x": "date"}}
    odd = save("a.csv", "image,x\na.pdf,45376\nb.pdf,2024-03-26\n")
    assert score(labels, odd, **options).metrics["field_accuracy"] == 0.5
    with pytest.raises(UserError, match=r"line 2: x: .*number for a day"):
        score(labels, save("b.csv", "image,x\na.pdf,45376\nb.pdf,45377\n"), **options)
