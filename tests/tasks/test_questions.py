"""The `questions` task."""

import json
import re
import zlib
from base64 import b64decode
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from analysis.made import call, call_json
from support.needs import SHARED, needs_shared

import ocrlab
from ocrlab.backends.base import Identity
from ocrlab.inference.job import plan_request
from ocrlab.params import load_params, read_yaml
from ocrlab.tasks import read_task_labels

LABELS = 'image,question,answers\n0.png,誰?,王建國\n0.png,Total?,"[""1,250"", ""1250""]"\n1.png,誰?,[1]\n'


@needs_shared
def test_every_official_verdict_is_equal():
    file = SHARED / "data/ocrbench/cases.json"
    result = ocrlab.score(file, file, by="type")
    assert result.samples["contains"].tolist() == [case["result"] for case in json.loads(file.read_bytes())]
    assert result.metrics["samples"] == 200 and "type=Doc-oriented VQA.contains" in result.metrics


def test_ocrbenchs_file_holds_labels_and_replies():
    cases = [
        ("IIIT5K", 1, ["Open", "opening"], "It says OPEN.", (0, 1, 0)),
        ("HME100k", 1, "x ^ { 2 }", "x^{2}\n", (0, 1, pytest.approx(5 / 9))),
        ("HME100k", 2, "X", "x", (0, 0, 1)),
        ("docVQA", 1, ["12 721", "12721"], "12721", (1, 1, 1)),
        ("docVQA", 2, "ab", None, (0, 0, 0)),
    ]
    items = [
        {"dataset_name": name, "id": number, "image_path": "a.jpg", "question": "?", "answers": answers}
        | ({"predict": reply} if reply else {})
        for name, number, answers, reply, _ in cases
    ]
    Path("result.json").write_text(json.dumps(items, indent=1))
    result = ocrlab.score("result.json", "result.json")
    assert [(row["em"], row["contains"], row["anls"]) for row in result.rows] == [case[-1] for case in cases]
    assert result.metrics["missing"] == 1


def test_a_table_is_recognised_and_its_answers_are_matched_by_id():
    Path("l.csv").write_text(
        "question_id,image,question,answer\n7,a.jpg,Who?,\"['A', 'B']\"\n8,a.jpg,When?,007\n"
    )
    Path("p.csv").write_text("question_id,prediction\n8,7\n7,B\n")
    assert [row["em"] for row in ocrlab.score("l.csv", "p.csv").rows] == [1, 0]


def test_a_hub_sets_parquet_has_lists_of_answers_and_unnamed_images():
    rows = [{"image": {"bytes": b"x", "path": None}, "question": it, "answer": ["A", "B"]} for it in "12"]
    pq.write_table(pa.Table.from_pylist(rows), "test.parquet")
    task, samples = read_task_labels(Path("test.parquet"))
    assert task.name == "questions" and [it.annotation["answers"] for it in samples] == [["A", "B"]] * 2


@pytest.mark.parametrize(
    ("row", "cause"), [("a.jpg,,A", "no `question`"), ("a.jpg,Who?,", "no accepted answer")]
)
def test_a_row_without_a_question_or_an_answer_is_refused(row, cause):
    Path("l.csv").write_text(f"image,question,answers\n{row}\n")
    with pytest.raises(ocrlab.UserError, match=f"line 2: .*{cause}"):
        ocrlab.score("l.csv", ["A"])


@pytest.fixture
def questions(workspace, server):
    (labels := Path("data/words/questions.csv")).write_text(LABELS, encoding="utf-8")
    entry = read_yaml(Path("params.yaml"))["benchmarks"]["ocrbench"]
    workspace.set(
        {"benchmarks.words": entry | {"source": {"path": str(labels)}, "prompt": "{Q}: {question}"}}
    )
    replies = {"{Q}: 誰?": "王建國", "{Q}: Total?": "It is 1250."}
    server.answer = lambda label, body: replies[body["prompt"]]
    return labels


def test_each_sample_is_asked_its_own_question_once(workspace, server, questions):
    workspace.dvc("repro")
    assert sorted(body["prompt"] for body in server.take()) == ["{Q}: Total?", "{Q}: 誰?", "{Q}: 誰?"]
    assert workspace.metrics()["words"]["vlm"] | {"anls": 0} == {
        "em": 0.333333,
        "contains": 0.666667,
        "anls": 0,
    }
    questions.write_text(LABELS.replace("1.png,誰?", "1.png,Total?"), encoding="utf-8")
    workspace.run_stages()
    assert [body["prompt"] for body in server.take()] == ["{Q}: Total?"]


def test_a_prompt_without_the_question_is_refused(workspace, questions):
    workspace.set({"benchmarks.words.prompt": "Answer."})
    with pytest.raises(ocrlab.UserError, match=r"must hold \{question\}"):
        workspace.run_stages()


def test_replies_with_no_id_are_matched_by_their_image_and_question():
    Path("l.csv").write_text(LABELS, encoding="utf-8")
    Path("p.csv").write_text(
        "image,Question,prediction\n0.png,Total?,1250\n0.png,誰?,王\n9.png,誰?,x\n", "utf-8"
    )
    result = ocrlab.score("l.csv", "p.csv")
    assert [row["raw"] for row in result.rows] == ["王", "1250", ""]
    assert (result.metrics["missing"], result.metrics["surplus"]) == (1, 1)


def test_the_report_and_compare_show_the_question_and_go_by_the_chosen_metric(workspace, server, questions):
    replies = {"vlm": ("王建國", "It is 1250."), "other": ("是王建國", "1250")}
    server.answer = lambda label, body: replies[body["model"].split(":")[0]]["Total" in body["prompt"]]
    workspace.set({"run.models": ["vlm", "other"], "benchmarks.words.rank_by": "em"})
    workspace.run_stages()
    (found,) = call_json("compare", "vlm", "other")["comparisons"]
    assert [(it["question"], it["label"], it["cause"]) for it in found["examples"]] == [
        ("Total?", "1250", "wrapped"),
        ("誰?", "王建國", "wrapped"),
    ]
    page = Path("data/report/index.html").read_text("utf-8")
    shown = json.loads(zlib.decompress(b64decode(re.search(r'"chunks": ?\[\[3, ?"([^"]+)', page)[1])))
    assert ("Total?", ["1,250", "1250"]) in [(it["question"], it["accepted"]) for it in shown]
    assert not any(one["diff"] for it in shown for one in it["answers"] if it["question"] == "Total?")

    workspace.set({"benchmarks.words.rank_by": "contains"})
    workspace.run_stages()
    assert "have the same contains" in call("compare", "vlm", "other").stdout
    assert "words · Contains" in Path("data/report/index.html").read_text("utf-8")


def test_an_engine_that_takes_no_prompt_is_noted_as_never_asked(questions):
    request = plan_request(load_params(), "words", "ppocr", Identity(""))
    assert "not_asked" in [notice.code for notice in request.notices]
