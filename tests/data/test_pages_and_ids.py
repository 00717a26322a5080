"""Samples of several pages, samples that share an image, and the files that hold them."""

import json
from pathlib import Path

import pytest

from ocrlab._util.files import read_table, write_table
from ocrlab.analysis.sensitivity import sensitivity
from ocrlab.data.dataset import read_files
from ocrlab.data.labels import read_labels
from ocrlab.data.selection import read_selection, select
from ocrlab.errors import UserError
from ocrlab.pipeline.results import load_result
from ocrlab.records import Sample
from ocrlab.tasks import ScoreSettings

ROWS = [
    {"id": "letter", "image": ["1.png", "0.png", "2.png"], "text": "藥局\n牛肉麵\n中山北路"},
    {"id": "sign", "image": "0.png", "text": "牛肉麵"},
    {"id": 7, "image": "0.png", "text": "牛肉湯"},
]


def save(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return Path(path)


@pytest.fixture
def letters(workspace):
    workspace.set({"benchmarks.words.source": {"path": str(save("data/words/l.jsonl", ROWS))}})
    return workspace


def test_each_image_is_asked_for_once_and_a_samples_pages_are_joined(letters, server):
    labels = dict(server.labels)
    server.labels |= {image: f"文字：{label}" for image, label in labels.items()}
    letters.set({"benchmarks.words.postprocess": "aligned"})
    letters.run_stages()
    result = load_result("words", "vlm")
    assert [(row["image"], row["em"]) for row in result.rows] == [("letter", 1), ("sign", 1), ("7", 0)]
    assert result.rows[0]["raw"] == "文字：藥局\n文字：牛肉麵\n文字：中山北路"
    lines = Path("data/raw/words/vlm.jsonl").read_text(encoding="utf-8").splitlines()[1:]
    assert len(lines) == 5 and len({json.loads(line)["key"] for line in lines}) == 3
    rescored = sensitivity([result], result.task.headline[0], ScoreSettings())
    assert rescored.values["aligned", "strict"]["vlm"] == result.metrics["em"]
    shown = {name: labels[data] for name, data in read_files(Path("data/datasets/words.parquet"))}
    assert shown == {"1.png": "藥局", "0.png": "牛肉麵", "2.png": "中山北路"}


def test_recorded_answers_are_of_whole_samples_and_are_found_by_id(letters):
    save("vendor.jsonl", reversed(ROWS))
    letters.set({"models.vendor": {"backend": "files", "path": "vendor.jsonl"}, "run.models": ["vendor"]})
    letters.run_stages(until="evaluate")
    assert load_result("words", "vendor").metrics["em"] == 1


def test_the_order_of_pages_is_in_the_fingerprint(letters):
    found = set()
    for pages in (["1.png", "0.png"], ["0.png", "1.png"]):
        save("data/words/l.jsonl", [ROWS[1], ROWS[0] | {"image": pages}])
        letters.run_stages(until="fingerprint")
        found.add(read_selection(Path("data/samples/words.parquet")).facts.fingerprint)
    assert len(found) == 2


def test_an_id_column_stays_an_attribute_where_the_images_name_the_samples():
    Path("l.csv").write_text("ID,image,text\n1,a.jpg,x\n1,b.jpg,y\n")
    assert read_labels(Path("l.csv")) == [
        Sample("a.jpg", "x", {"ID": "1"}),
        Sample("b.jpg", "y", {"ID": "1"}),
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"image": ["a.jpg", "b.jpg"]}], "line 1: it has no `id`"),
        ([{"image": "a.jpg"}, {"image": "a.jpg"}], "line 2: a.jpg is listed twice.*add an `id` column"),
        ([{"image": "a.jpg", "id": "x"}, {"image": "a.jpg"}], "line 2: it has no `id`"),
        ([{"image": "a.jpg", "id": "x"}, {"image": "a.jpg", "id": "x"}], "line 2: x is listed twice"),
        ([{"image": [], "id": "x"}], "not a path"),
    ],
)
def test_samples_that_cannot_be_told_apart_are_refused(rows, cause):
    with pytest.raises(UserError, match=cause):
        read_labels(save("l.jsonl", [row | {"text": ""} for row in rows]))


def test_files_of_format_1_which_lack_the_page_column_give_the_same_samples(workspace):
    workspace.run_stages(until="fingerprint")
    files = Path("data/datasets/words.parquet"), Path("data/samples/words.parquet")
    expected = read_selection(files[1])
    for file in files:
        rows, about = read_table(file)
        write_table(file, [{key: row[key] for key in row if key != "page"} for row in rows], about)
    assert read_selection(files[1]) == expected == select(files[0], None, 32)
