import json
from pathlib import Path

import pytest
from support.commands import ocrlab, refusal
from support.needs import REPO

from ocrlab.data.predictions import Matched, read_predictions
from ocrlab.errors import UserError
from ocrlab.records import Sample
from ocrlab.tasks import get_task


def save(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content, encoding="utf-8", newline="")


def read(path, *images, annotation=None):
    samples = [Sample(image, "", {}, annotation or {}) for image in images]
    return read_predictions(Path(path), samples, None, get_task("text").labels)


def test_missing_and_surplus_predictions_are_counted():
    save({"p.tsv": "b\\1.jpg\t乙\nold/2.jpg\t丙\na/1.jpg\t\n"})
    assert read("p.tsv", "a/1.jpg", "b/1.jpg", "2.jpg") == Matched(["", "乙", None], 1)


def test_letter_case_counts_only_where_it_tells_names_apart():
    save({"p.tsv": "A.JPG\t甲\nb.jpg\t乙\n"})
    assert read("p.tsv", "a.jpg", "B.jpg", "b.jpg") == Matched(["甲", None, "乙"], 0)


def test_a_folder_of_answers():
    save({"p/a/1.txt": "甲\r\n", "p/b/1.md": "", "p/c.jpg.txt": "丙", "p/x.txt": "", "p/.DS_Store": ""})
    assert read("p", "a/1.jpg", "b/1.jpg", "c.jpg", "d.jpg") == Matched(["甲\n", "", "丙", None], 1)


def test_pages_take_the_file_that_the_official_evaluator_takes():
    save(
        {"p/a.pdf_1.md": "first", "p/a_1.mmd": "second", "p/b_1.mmd": "mmd", "p/b_1.md": "", "p/c.jpg.md": ""}
    )
    matched = read("p", "a.pdf_1.jpg", "b.pdf_1.jpg", "c.jpg", annotation={"page": {}})
    assert matched == Matched(["first", "mmd", ""], 2)


@pytest.mark.parametrize("name", ["1.jpg", "/scans/images/1.jpg", "C:\\scans\\images\\1.jpg", "images/1"])
def test_names_may_differ_in_leading_folders(name):
    save({"p.tsv": f"{name}\t甲\n"})
    assert read("p.tsv", "images/1.jpg", "images/2.jpg") == Matched(["甲", None], 0)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"p.tsv": "1.jpg\t甲\n"}, "1.jpg fits both a/1.jpg and b/1.jpg"),
        ({"p.tsv": "c/1.jpg\t甲\n"}, "no prediction matches a label, such as 'a/1.jpg'"),
        ({"p.tsv": "a/1.jpg\t甲\na/1.jpg\t乙\n"}, "line 2: a/1.jpg is listed twice"),
        ({"p.csv": "image,text,prediction\na/1.jpg,甲,乙\n"}, "both 'text' and 'prediction'"),
        ({"p.csv": "image,text\na/1.jpg,甲\n乙\n"}, "line 3: '乙' has no cell for its text"),
        ({"p/a/1.txt": "甲", "p/a/1.md": "乙"}, "both a/1.md and a/1.txt fit"),
    ],
)
def test_an_unclear_match_is_refused(files, cause):
    save(files)
    with pytest.raises(UserError, match=cause):
        read(Path(next(iter(files))).parts[0], "a/1.jpg", "b/1.jpg")


def test_the_command_scores_signs_and_reads_its_own_rows_back():
    Path("l.csv").write_text("image,text,shop\na.jpg,,x\nb.jpg,民生路,y\nc.jpg,007,y\n", encoding="big5")
    answers = {"a.jpg": "無", "b.jpg": "民生路", "z.jpg": ""}
    save(
        {"p.jsonl": "\n".join(json.dumps({"image": image, "text": text}) for image, text in answers.items())}
    )
    options = ("--encoding", "big5", "--json", "--by", "shop")
    first = json.loads(ocrlab("score", "l.csv", "p.jsonl", *options, "--per-sample", "rows.jsonl").stdout)
    assert (first["cer"], first["missing"], first["surplus"]) == (pytest.approx(4 / 6), 1, 1)
    assert (first["shop=x.em"], first["shop=y.em"], first["shop=y.samples"]) == (0, 0.5, 2)
    assert (first["task"], first["postprocess"], first["scorer"]) == ("text", "clean", "strict")
    rows = [json.loads(line) for line in Path("rows.jsonl").read_text(encoding="utf-8").splitlines()]
    assert [(row["label"], row["cm"], row["attributes"]["shop"]) for row in rows] == [
        ("", 0, "x"),
        ("民生路", 1, "y"),
        ("007", 0, "y"),
    ]
    save({"l.tsv": "c.jpg\t007\na.jpg\t\nb.jpg\t民生路\n", "other.tsv": "c.jpg\t7\na.jpg\t\nb.jpg\t民生路\n"})
    again = json.loads(ocrlab("score", "l.tsv", "rows.jsonl", "--json").stdout)
    assert (again["cer"], again["signature"]) == (first["cer"], first["signature"])
    assert first["signature"] not in ocrlab("score", "other.tsv", "rows.jsonl").stdout


@pytest.mark.parametrize("output", ["l.tsv", "link.jsonl", "p/a.txt"])
def test_per_sample_never_overwrites_an_input(output):
    save(files := {"l.tsv": "a.jpg\t甲\n", "p/a.txt": "甲"})
    Path("link.jsonl").symlink_to("l.tsv")
    assert "would overwrite an input" in refusal("score", "l.tsv", "p", "--per-sample", output)
    assert {name: Path(name).read_text(encoding="utf-8") for name in files} == files


def test_an_answer_in_a_file_has_a_limit():
    save({"l.tsv": "a.jpg\t甲\n", "p/a.txt": "甲" * 1_000_001})
    assert "the limit is 1,000,000" in refusal("score", "l.tsv", "p")


def test_scoring_text_loads_no_heavy_library(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    labels = REPO / "data/demo/words/labels.tsv"
    loaded = {line.split("|")[-1].strip() for line in ocrlab("score", labels, labels).stderr.splitlines()}
    assert "rapidfuzz" in loaded and loaded.isdisjoint({"pandas", "pydantic", "pyarrow", "scipy"})


def test_labels_with_fields_are_scored_as_names():
    row = {
        "image": "a.jpg",
        "text": "甲方：王建國",
        "fields": [{"name": "a", "kind": "person", "value": "王建國"}],
    }
    save({"l.jsonl": json.dumps(row), "p.tsv": "a.jpg\t甲方：王建華"})
    assert json.loads(ocrlab("score", "l.jsonl", "p.tsv", "--json").stdout)["nrr"] == 1


def test_the_signature_ignores_the_unicode_form():
    save({"nfc.tsv": "a.jpg\tCaf\xe9", "nfd.tsv": "a.jpg\tCafe\u0301"})
    assert ocrlab("score", "nfc.tsv", "nfc.tsv").stdout == ocrlab("score", "nfd.tsv", "nfc.tsv").stdout
