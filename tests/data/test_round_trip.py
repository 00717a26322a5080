"""Seeded property tests: what other libraries write is read back, and the metrics keep their laws."""

import csv
import json
import random
from pathlib import Path
from unicodedata import normalize

import jiwer
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ocrlab.data.labels import read_labels
from ocrlab.data.predictions import read_predictions
from ocrlab.data.selection import stratified
from ocrlab.records import Sample
from ocrlab.tasks import ScoreSettings, get_task
from ocrlab.tasks.grading import predict_all, score_all, summarise

PIECES = [*"臺台北𠮷é0,;\"' \\[]{}=<\t\n\x00\u2028\x85", "NA", "null", "007", "1.50", "1E3", "image", "text"]


def text(rng, without=""):
    return "".join(piece for piece in rng.choices(PIECES, k=rng.randrange(8)) if piece not in without)


def write_csv(rng, rows):
    with Path("l.csv").open("w", encoding=rng.choice(["utf-8", "utf-8-sig"]), newline="") as file:
        quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        columns = rng.sample(list(rows[0]), 3)
        writer = csv.DictWriter(file, columns, delimiter=rng.choice(",;\t"), quoting=quoting)
        writer.writeheader()
        writer.writerows(rows)
    return "l.csv"


def write_tsv(rng, rows):
    rows[0]["text"] = '"特價'  # shows that this file's quotes are text
    for row in rows:
        row["text"] = row["text"].replace("\t", "").replace("\n", "")
        del row["shop"]
    lines = (f"{row['image']}\t{row['text']}\n" for row in rows)
    Path("l.tsv").write_text("".join(lines), encoding="utf-8", newline=rng.choice(["\n", "\r\n", "\r"]))
    return "l.tsv"


def write_json(rng, rows):
    content = json.dumps(rows, ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 2]))
    Path("l.json").write_text(content, encoding="utf-8")
    return "l.json"


def write_jsonl(rng, rows):
    lines = (json.dumps(row, ensure_ascii=rng.random() < 0.5) + "\n" for row in rows)
    Path("l.jsonl").write_text("".join(lines), encoding="utf-8")
    return "l.jsonl"


def write_parquet(rng, rows):
    pq.write_table(pa.Table.from_pylist(rows), "l.parquet", row_group_size=rng.randint(1, 9))
    return "l.parquet"


def write_folder(rng, rows):
    folder = Path(f"set{rng.random()}")
    rows.sort(key=lambda row: row["image"])
    for row in rows:
        row["text"] = row["text"].rstrip()
        del row["shop"]
        (image := folder / row["image"]).parent.mkdir(parents=True, exist_ok=True)
        image.touch()
        image.with_suffix(".txt").write_text(row["text"], encoding="utf-8")
    return folder


@pytest.mark.parametrize(
    "write", [write_csv, write_tsv, write_json, write_jsonl, write_parquet, write_folder]
)
def test_what_is_written_is_read_back(write):
    for seed in range(40):
        rng = random.Random(seed)
        rows = [
            {
                "image": f"{rng.choice(['', '甲 乙/', 'a,b/'])}{n}.jpg",
                "text": text(rng),
                "shop": f"<{text(rng)}>",
            }
            for n in range(rng.randint(1, 12))
        ]
        path = Path(write(rng, rows))
        samples = read_labels(path)
        assert [{"image": s.id, "text": s.text, **s.attributes} for s in samples] == rows, seed
        assert read_predictions(path, samples).answers == [row["text"] for row in rows], seed


def graded(labels, answers, scorer="strict"):
    task = get_task("text")
    samples = [Sample(f"{n}.jpg", label) for n, label in enumerate(labels)]
    rows = score_all(task, samples, predict_all(task, samples, answers, "none"), ScoreSettings(scorer))
    return rows, summarise(task, rows)


@pytest.mark.parametrize("seed", range(10))
def test_metrics_keep_their_bounds_and_identity_and_agree_with_jiwer(seed):
    rng = random.Random(seed)
    labels, answers = ([normalize("NFC", text(rng)).strip() for _ in range(30)] for _ in range(2))
    for scorer in ("strict", "lenient"):
        for row in graded(labels, answers, scorer)[0]:
            assert 0 <= row["em"] <= row["anls"] <= row["similarity"] <= 1
            assert 0 <= row["f1"] <= 1 and row["cm"] in (0, 1) and row["cer"] >= 0
    same = graded(labels, labels)[1]
    assert [same[name] for name in ("em", "cm", "anls", "f1", "cer", "wer")] == [1, 1, 1, 1, 0, 0]
    rows, summary = graded(labels, answers)
    assert summary["cer"] == pytest.approx(jiwer.cer(labels, answers))
    assert summary["wer"] == pytest.approx(jiwer.wer(labels, answers))
    assert [row["cer"] for row in rows] == pytest.approx(list(map(jiwer.cer, labels, answers)))


@pytest.mark.parametrize(
    ("label", "answer", "expected"),
    [
        ("王建國", "\n", {"cm": 0}),
        ("Café", "Cafe\u0301", {"em": 1}),
        ("金", "\uf90a", {"em": 1}),
        ("𠮷田", "吉田", {"cer": 0.5}),
        ("12號", "１２號", {"em": 0}),
        ("①號", "1號", {"em": 0}),
        ("臺灣銀行", "台湾银行", {"em": 0, "cer": 0.75}),
        ("高雄", "高雌", {"anls": 0.5}),
        ("007", "7", {"em": 0}),
        pytest.param("甲", "甲\0\ud83d" + "乙" * 39_997, {"cm": 1, "cer": 39_999}, id="very long"),
    ],
)
def test_ordinary_answers_that_trip_evaluators(label, answer, expected):
    Path("p.jsonl").write_text(json.dumps({"image": "0.jpg", "text": answer}))
    summary = graded([label], read_predictions(Path("p.jsonl"), [Sample("0.jpg", label)]).answers)[1]
    assert {name: summary[name] for name in expected} == expected


@pytest.mark.parametrize("seed", range(5))
def test_a_larger_limit_contains_the_smaller_and_keeps_the_strata_in_proportion(seed):
    rng = random.Random(seed)
    kinds = rng.choices(["poster", "sign", "billboard"], [6, 3, 1], k=200)
    samples = [Sample(f"{n}.jpg", "", {"group": f"{n % 2}", "kind": kind}) for n, kind in enumerate(kinds)]
    before = set()
    for limit in (1, 10, 37, 100, 200):
        chosen = stratified(samples, limit)
        names = {sample.id for sample in chosen}
        assert len(names) == limit and names >= before
        assert names == {sample.id for sample in stratified(rng.sample(samples, 200), limit)}
        for kind in set(kinds):
            count = sum(sample.attributes["kind"] == kind for sample in chosen)
            assert abs(count - kinds.count(kind) * limit / 200) < 1.5
        before = names
