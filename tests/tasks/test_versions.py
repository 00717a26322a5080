"""A task's scores may move only together with its version, which is in the signature."""

import json
import pickle
from dataclasses import replace
from random import Random

import pytest
from support.needs import REPO
from support.olmocr_cases import EVERY_KIND, EVERY_KIND_PAGE, lines, write_files

from ocrlab import score
from ocrlab._util.hashing import hash_json
from ocrlab.scoring.postprocess import PROFILES
from ocrlab.scoring.scorers import SCORERS
from ocrlab.tasks import all_tasks, get_task, read_task_labels
from ocrlab.tasks.grading import predict_all, score_all

LABELS = {"text": "words/labels.tsv", "names": "names/labels.jsonl", "pages": "pages/labels.json"}
# If a change moves these scores on purpose, raise the task's `version` and add a line. Never edit one.
GOLDEN = {
    ("text", 1): "e1a5963a844719ac",
    ("names", 2): "10a1a63cc58b347b",
    ("olmocr", 1): "96b5a75899c2086c",
    ("questions", 1): "b432ab1dcb24b4dd",
    ("pages", 1): "1ddbae87a5c17638",
    ("pages", 2): "1ddbae87a5c17638",
}
PINNED_PROFILES = ("raw", "none", "minimal", "aligned", "page")


def answers_for(label, rng):
    """A right answer, and the ways in which models go wrong."""
    misread = "".join(rng.choice("華台1，A ") if rng.random() < 0.15 else character for character in label)
    as_json = json.dumps({"party_a": "王建國", "text": misread}, ensure_ascii=False)
    return [
        *(label, misread, "", label[: len(label) // 2], label + label[-3:] * 30),
        *(f"<think></think>\n文字：「{label}」\r\n", f"```\n{misread}\n```", f"<p>**{label}**。</p>"),
        *("\n\n".join(reversed(label.splitlines())), as_json, as_json[:-5], '{"party_a": "王建國"}'),
    ]


def scores_of(name):
    """Hashes every metric of every answer, under each profile and scorer."""
    task, samples = read_task_labels(REPO / "data/demo" / LABELS[name], name)
    rng = Random(0)
    pairs = [(sample, answer) for sample in samples[:6] for answer in answers_for(sample.text, rng)]
    samples, answers = zip(*pairs, strict=True)
    values = []
    for profile in PINNED_PROFILES:
        predicted = predict_all(task, samples, answers, profile)
        for scorer in sorted(SCORERS):
            rows = score_all(task, samples, predicted, task.settings_from({"scorer": scorer, "cdm": False}))
            for part in (rows, *([row] for row in rows)):
                values += [metric.value(part) for metric in task.headline + task.other]
    return hash_json([None if value is None else f"{value:.8f}" for value in values])[:16]


@pytest.mark.parametrize("name", LABELS)
def test_scores_move_only_with_the_version(name):
    assert scores_of(name) == GOLDEN.get((name, get_task(name).version)), "raise the task's version"


def test_olmocr_verdicts_move_only_with_the_version(tmp_path):
    rng, tests = Random(0), write_files(tmp_path, {"tests.jsonl": lines(*EVERY_KIND)}) / "tests.jsonl"
    damaged = ["".join(it for it in EVERY_KIND_PAGE if rng.random() > 0.04) for _ in range(30)]
    answers = [*answers_for(EVERY_KIND_PAGE, rng), *damaged, "\n"]
    verdicts = [score(tests, [answer]).rows[0]["tests"] for answer in answers]
    assert hash_json(verdicts)[:16] == GOLDEN.get(("olmocr", get_task("olmocr").version))


def test_question_scores_move_only_with_the_version(tmp_path):
    answers = [*answers_for("Café 臺北市 1", Random(0)), "CAFÉ  臺北市 1", "It is\ncafé 臺北市 1."]
    row = {"image": "a.png", "question": "?", "answers": ["Café 臺北市 1", "台北"]}
    (labels := tmp_path / "labels.json").write_text(json.dumps([row] * len(answers)))
    values = [f"{it[name]:.8f}" for it in score(labels, answers).rows for name in ("em", "contains", "anls")]
    assert hash_json(values)[:16] == GOLDEN.get(("questions", get_task("questions").version))


def test_every_task_and_profile_is_pinned():
    built_in = {task.name for task in all_tasks() if task.score.__module__.startswith("ocrlab.")}
    assert built_in == {name for name, _ in GOLDEN}
    assert set(PROFILES) == {*PINNED_PROFILES, "clean"}  # `page` starts with all of its steps


def test_the_lenient_scorer_has_a_version_of_its_own():
    result = score(["—"], [""], scorer="lenient")
    assert (result.metrics["em"], result.manifest.conditions["scorer_version"]) == (0, 2)


def test_another_version_gives_another_signature_and_the_first_that_of_format_1():
    task = get_task("text")
    first, second = (replace(task, version=version).conditions(task.settings()) for version in (1, 2))
    assert first == {"task": "text", "scorer": "strict"}
    assert [change.name for change in first.changes(second)] == ["task_version"]
    assert first.signature != second.signature


@pytest.mark.parametrize("name", LABELS)
def test_a_task_can_be_sent_to_another_process(name):
    task = get_task(name)
    assert pickle.loads(pickle.dumps(task)).score is task.score


def test_what_the_text_task_forgives_moves_only_with_its_version():
    """The demo's words have no Latin letters, so the hash above would miss a scorer that folds case."""
    answers = ["café 臺1", "Ｃafé 臺１", "Café 台1", "Cafe 臺1", "Café  臺1", "Cafe\u0301 臺1"]
    forgiven = {
        scorer: [row["em"] for row in score(["Café 臺1"] * len(answers), answers, scorer=scorer).rows]
        for scorer in SCORERS
    }
    pinned = {1: {"strict": [0, 0, 0, 0, 0, 1], "lenient": [0, 0, 0, 0, 1, 1]}}
    assert forgiven == pinned.get(get_task("text").version), "raise the task's version"
