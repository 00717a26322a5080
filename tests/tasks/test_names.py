import json
from pathlib import Path

import jiwer
import pytest
from support.commands import ocrlab

from ocrlab import api
from ocrlab._util.validation import read_yaml
from ocrlab.data.synth.documents import word_documents
from ocrlab.errors import UserError
from ocrlab.records import Sample
from ocrlab.tasks import ScoreSettings, get_task

TASK = get_task("names")
TEXT = "甲方：王建國\n金額：1200.50元"
FIELDS = [
    {"name": "party_a", "kind": "person", "value": "王建國"},
    {"name": "total", "kind": "amount", "value": "1200.50"},
]


def summary(*answers, text=TEXT, annotation=None, scorer="strict"):
    samples = [Sample("a.png", text, {}, annotation or {"fields": FIELDS})] * len(answers)
    assert TASK.problems(samples) == []
    return TASK.summarise(TASK.score(samples, answers, ScoreSettings(scorer)))


def test_a_low_cer_hides_replaced_names_and_check_fails(workspace):
    wordings = [wording for wording, _ in word_documents(100, 0)]
    folder = workspace.add_images("docs", [str(number) for number in range(100)]).parent
    answers, rows = [], []
    for number, wording in enumerate(wordings):
        name = next(field["value"] for field in wording.fields if field["kind"] == "person")
        answers.append(wording.text.replace(name, name[:-1] + "鑫", number % 25 < 2))
        rows.append(json.dumps({"image": f"{number}.png", "text": wording.text, "fields": wording.fields}))
    (folder / "labels.jsonl").write_text("\n".join(rows))
    workspace.server.answer = lambda label, body: answers[int(label)]
    entry = read_yaml(Path("params.yaml"))["benchmarks"]["demo_names"]
    entry |= {"source": {"path": str(folder / "labels.jsonl")}, "guards": None}
    workspace.set({"benchmarks.docs": entry, "run.benchmarks": ["docs"]})
    workspace.run_stages()

    scores = workspace.metrics()["docs"]["vlm"]
    assert scores["cer"] == pytest.approx(
        jiwer.cer([wording.text for wording in wordings], answers), abs=1e-6
    )
    assert scores["cer"] < 0.02 and scores["nrr"] == 0.08
    assert ocrlab("check", check=False).returncode == 1
    workspace.set({"benchmarks.docs.thresholds": {"cer": 0.05}})  # 100 documents cannot prove 2%
    assert ocrlab("check", check=False).returncode == 0


def test_the_figures():
    found = summary(TEXT, TEXT.replace("建", "健"), TEXT.replace("王建國", "[未知]"), TEXT.replace("50", "6"))
    assert (found["nrr"], found["silent_nrr"], found["field_accuracy"]) == (2 / 4, 1 / 4, 5 / 8)
    assert (found["accuracy_kind_person"], found["accuracy_field_total"]) == (2 / 4, 3 / 4)
    assert (found["errors_look_alike"], found["errors_unreadable"]) == (1, 1)


def test_documents_without_a_name_stay_out_of_nrr():
    samples = [Sample("a", TEXT, {}, {"fields": FIELDS}), Sample("b", TEXT, {}, {"fields": FIELDS[1:]})]
    assert TASK.summarise(TASK.score(samples, ["", ""], ScoreSettings()))["nrr"] == 1
    assert summary("", annotation={"fields": FIELDS[1:]})["nrr"] is None


@pytest.mark.parametrize(
    ("answer", "accuracy"),
    [
        ('{"party_a": "王建國", "total": 1200.50}', 1),
        ('Here:\n```json\n{"total": "1200.50", "party_a": "\\u738b建國"}\n```', 1),
        ('{"fields": [{"name": "party_a", "value": "王建國"}, {"name": "total", "value": "1200.50"}]}', 1),
        ('[{"invoice": {"party_a": {"value": "王建國"}, "total": "1200.50"}}]', 1),
        ('{"items": [{"total": "5"}], "party_a": "王建國", "total": "1200.50"}', 1),
        ('{"party_a": "王建國", "total": "1200.', 0.5),
        ('{"party_a": null, "total": "1200.50", "note": "甲方：王建國"}', 0.5),
        ('{"party_a": "1200.50", "total": "王建國"}', 0),
        ('{"party_a": "王建華", "text": "甲方：王建國\\n金額：1200.50元"}', 0.5),
        ('{"甲方": "王建國", "金額": "1200.50元"}', 1),
        ('{"party_a": "\\ud800"}', 0),
        ('{"a":' * 5000, 0),
    ],
    ids=lambda value: str(value)[:20],
)
def test_json_answers_are_read_by_field_name(answer, accuracy):
    assert summary(answer)["field_accuracy"] == accuracy


def test_cer_of_json_is_that_of_its_text():
    assert summary(json.dumps({"text": TEXT}))["cer"] == 0
    found = summary('{"party_a": "王建國"}')
    assert (found["cer"], found["cer_mean"], found["json_without_text"]) == (None, None, 1)


@pytest.mark.parametrize("span", [[10, 12], [10, 13]])
def test_a_span_chooses_the_occurrence_whatever_its_end(span):
    text, annotation = "簽名：王建國\n甲方：王建國", {"name_gt": "王建國", "name_span": span}
    assert summary("簽名：王建華\n甲方：王建國", text=text, annotation=annotation)["nrr"] == 0
    assert summary("簽名：王建國\n甲方：王建華", text=text, annotation=annotation)["nrr"] == 1


def test_offsets_count_the_label_as_it_was_saved():
    fields = [{"name": "a", "kind": "Ｐerson", "value": "Rene\u0301", "start": 13}]
    text = " Cafe\u0301\r\n\r\nTo:Rene\u0301"
    assert summary("# Café\nTo: René", text=text, annotation={"fields": fields})["nrr"] == 0


def test_the_lenient_scorer_forgives_punctuation_in_a_field():
    annotation = {"fields": [{"name": "phone", "kind": "id", "value": "02-2501"}]}
    for scorer, accuracy in (("strict", 0), ("lenient", 1)):
        found = summary("電話：022501", text="電話：02-2501", annotation=annotation, scorer=scorer)
        assert found["field_accuracy"] == accuracy


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        ({}, "no sample has `fields`"),
        ({"fields": "王建國"}, "must be a list"),
        ({"fields": [{"name": "a", "value": "王建國"}]}, "has no `kind`"),
        ({"fields": [FIELDS[0] | {"kind": "persn"}]}, "did you mean 'person'"),
        ({"fields": [FIELDS[0] | {"value": "李四"}]}, "'李四' is not in the text"),
        ({"fields": [FIELDS[0] | {"start": 1}]}, "the text at 1 is"),
        ({"name_span": [3, 5]}, "needs `name_gt`"),
    ],
)
def test_faulty_labels_are_named(annotation, message):
    (problem,) = TASK.problems([Sample("a.png", TEXT, {}, annotation)])
    assert message in problem


WHOLE = json.dumps({"party_a": "王建國", "text": TEXT}, ensure_ascii=False)


@pytest.mark.parametrize("ending", ["", "\\", "\\u5", "\\ud83d"])
@pytest.mark.parametrize("opening", ['{"party_a": "王建國", "text": "', '```json\n{"text": ["'])
def test_json_that_is_cut_off_inside_its_text_is_scored_for_what_is_there(opening, ending):
    looped = TEXT + "\n金額" * 50
    cut_off = opening + json.dumps(looped)[1:-1] + ending
    assert summary(cut_off)["cer"] == pytest.approx(summary(looped)["cer"], rel=0.03)
    assert summary(WHOLE, cut_off)["cer"] > 1


def test_a_text_with_an_invalid_escape_is_scored_too():
    assert 0 < summary(WHOLE[:-2] + '\\q"}')["cer"] < 0.2


@pytest.mark.parametrize("bad", ['{"party_a": "王建國"}', '{"party_a": "王建國", "total": "1111111'])
def test_an_answer_without_the_transcription_that_others_give_has_read_nothing(bad):
    assert summary(WHOLE, bad)["cer"] == summary(TEXT, bad)["cer"] == 0.5


def test_a_failed_request_gives_no_cer_to_a_run_that_asks_for_fields_alone():
    assert summary('{"party_a": "王建國"}', "")["cer"] is None


def test_a_metric_that_rests_on_fewer_samples_says_so(tmp_path):
    rows = [
        {"image": f"{number}.png", "text": "甲", "fields": [{"name": "a", "kind": kind, "value": "甲"}]}
        for number, kind in enumerate(["person", "amount", "amount"])
    ]
    (labels := tmp_path / "l.jsonl").write_text("\n".join(map(json.dumps, rows)))
    figures = api.score(labels, labels).metrics
    assert {name: figures[name] for name in figures if name.endswith("_samples")} == {"nrr_samples": 1}


def test_an_overrule_makes_the_scores_stale_until_they_are_made_again(workspace):
    workspace.server.answer = lambda label, body: "看不清楚"
    workspace.set({"benchmarks.demo_names.guards": None, "run.benchmarks": ["demo_names"], "run.limit": 2})
    workspace.run_stages()
    probe = Path("data/probe/demo_names/score.json")
    before, recorded = api.load()["demo_names"]["vlm"], probe.read_text()
    Path("overrules.txt").write_text(f"{json.loads(before.rows[0]['fields'])[0]['key']} right\n")
    with pytest.raises(UserError, match="dvc repro"):
        api.load()
    workspace.run_stages()
    assert probe.read_text() != recorded
    assert api.load()["demo_names"]["vlm"].metrics["field_accuracy"] > before.metrics["field_accuracy"]
