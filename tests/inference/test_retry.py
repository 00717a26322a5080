"""`ocrlab retry` reopens chosen answers, and they do not come back."""

import shutil

import pytest
from click.testing import CliRunner
from support.jobs import only, texts
from support.server import Response, Said
from support.workspace import WORDS

from ocrlab.cli import ocrlab
from ocrlab.errors import UserError
from ocrlab.inference.export import read_export
from ocrlab.workspace import plan_file, raw_file

EXPORT = raw_file("words", "vlm")
ODD = dict(zip(WORDS, ["", "麵麵，" * 30, Said("中", "length"), Response(400, {})], strict=False))


def retry(*options):
    return CliRunner().invoke(ocrlab, ["retry", *options])


def asked_by_a_run(workspace):
    workspace.server.take()
    workspace.run_stages(until="infer")
    return [body["model"].partition(":")[0] for body in workspace.server.take()]


@pytest.fixture
def answered(workspace, server):
    workspace.set({"run.models": ["vlm", "other"]})
    server.answer = lambda label, body: ODD.get(label, label)
    workspace.run_stages(until="infer")
    server.answer = only((), None)
    return workspace


@pytest.mark.parametrize(
    ("options", "reopened", "of_other"),
    [
        ("", [3], 1),
        ("--flag empty", [0, 3], 2),
        ("--flag loop --flag truncated", [1, 2], 2),
        ("--model vlm", [3], 0),
        ("--all --model vlm", [0, 1, 2, 3, 4, 5], 0),
    ],
)
def test_chosen_answers_are_asked_again_and_kept_as_attempts(answered, options, reopened, of_other):
    before = texts(read_export(EXPORT).answers)
    assert f"vlm on words: {len(reopened)} " in retry(*options.split()).output
    assert asked_by_a_run(answered) == ["vlm"] * len(reopened) + ["other"] * of_other
    for place, answer in enumerate(read_export(EXPORT).answers):
        expected = (WORDS[place], [before[place]]) if place in reopened else (before[place], [])
        assert (answer.text, texts(answer.attempts)) == expected


@pytest.mark.parametrize(
    ("options", "said"),
    [("--flag emtpy", "'empty'"), ("--all --model vml", "'vlm'"), ("--all --flag loop", "either")],
)
def test_a_slip_reopens_nothing(answered, options, said):
    result = retry(*options.split())
    assert said in str(result.exception) and asked_by_a_run(answered) == []


def test_the_answers_of_an_unfinished_run_can_be_reopened(workspace):
    workspace.set({"run.approve_above": 0})
    with pytest.raises(UserError, match="approval"):
        workspace.run_stages(until="infer")
    assert "vlm on words: 6 reopened" in retry("--all").output


@pytest.mark.parametrize("asked_since", [False, True])
def test_reopened_answers_do_not_come_back_from_an_old_export(answered, asked_since):
    old, plan = EXPORT.read_bytes(), plan_file("words", "vlm").read_bytes()
    retry("--all", "--model", "vlm")
    if asked_since:
        answered.run_stages(until="infer")
    EXPORT.write_bytes(old)  # as a pull or a checkout does
    assert len(asked_by_a_run(answered)) == (0 if asked_since else 6)
    assert texts(read_export(EXPORT).answers) == WORDS
    assert plan_file("words", "vlm").read_bytes() != plan  # so dvc.lock and the run cache do not apply


def test_a_colleagues_export_does_not_bring_back_what_we_reopened(answered):
    shutil.copytree(".store", "ours")
    old = EXPORT.read_bytes()
    retry("--flag", "loop")
    answered.run_stages(until="infer")
    theirs, their_plan = EXPORT.read_bytes(), plan_file("words", "vlm").read_bytes()
    shutil.rmtree(".store")
    shutil.move("ours", ".store")
    EXPORT.write_bytes(old)
    retry("--flag", "truncated", "--model", "vlm")
    EXPORT.write_bytes(theirs)
    assert asked_by_a_run(answered) == ["vlm"]
    assert texts(read_export(EXPORT).answers)[1:3] == WORDS[1:3]
    assert plan_file("words", "vlm").read_bytes() != their_plan


@pytest.mark.parametrize(("profile", "reopened"), [("none", 1), ("clean", 0)])
def test_answers_left_in_a_models_format_can_be_reopened(workspace, server, profile, reopened):
    workspace.set({"benchmarks.words.postprocess": profile})
    server.answer = lambda label, body: f"<answer>{label}</answer>" if label == WORDS[0] else label
    workspace.run_stages(until="infer")
    assert retry("--flag", "model_format").exit_code == 0
    assert len(asked_by_a_run(workspace)) == reopened
