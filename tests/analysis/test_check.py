import json
from pathlib import Path

import pytest
from analysis.made import call, right_on

from ocrlab.analysis.check import judge, overall, read_thresholds
from ocrlab.errors import UserError
from ocrlab.records import Sample
from ocrlab.tasks import ScoreSettings, get_task


def judged(rows, **limit):
    return judge(*read_thresholds("here", get_task("text"), limit), rows)


def documents(edits):
    return [{"char_edits": count, "chars": 1000} for count in edits]


@pytest.mark.parametrize(
    ("right", "wrong", "verdict"), [(990, 10, "pass"), (900, 100, "fail"), (29, 1, "too few samples")]
)
def test_the_interval_decides(right, wrong, verdict):
    assert judged(right_on("m", [1] * right + [0] * wrong).rows, em="95%").verdict == verdict


@pytest.mark.parametrize("edits", [[0] * 20, [1] + [0] * 19, [1, 2] * 10])
def test_a_clean_record_on_few_samples_is_no_pass(edits):
    found = judged(documents(edits), cer=0.02)
    assert (found.verdict, found.needed) == ("too few samples", 190)
    assert found.interval.high > 0.02 and found.unseen_failures  # the verdict is the shown interval's
    assert judged(documents(edits * 10), cer=0.02).verdict == "pass"


@pytest.mark.parametrize(("wrong", "verdict"), [(3, "pass"), (7, "fail")])
def test_the_samples_said_to_be_needed_do_decide(wrong, verdict):
    rows = [{"em": float(n >= wrong)} for n in range(100)]
    copies = judged(rows, em=0.95).needed // 100
    assert judged(rows * (copies - 1), em=0.95).verdict == "too few samples"
    assert judged(rows * (copies + 1), em=0.95).verdict == verdict


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ({"cer": 2}, "If you mean 2%"),
        ({"cer": 1}, "If you mean 1%"),
        ({"cer": 0}, "between 0% and 100%"),
        ({"cer": "nan%"}, "between 0% and 100%"),
        ({"cer": "low"}, "write a number"),
        ({"cre": 0.02}, "did you mean 'cer'"),
    ],
)
def test_an_unclear_threshold_is_refused(limit, message):
    with pytest.raises(UserError, match=message):
        judged([], **limit)


def test_the_exit_status_is_the_verdict(workspace, server):
    server.answer = lambda label, body: label if body["model"] == "vlm" else "錯"
    workspace.set({"run.models": ["vlm", "other"]})
    workspace.run_stages(until="score")
    assert (done := call("check")).exit_code == 2 and "nothing to check" in done.stderr
    workspace.set({"benchmarks.words.thresholds": {"em": "50%"}})
    assert call("check", "--model", "vlm").exit_code == 0
    assert (done := call("check", "--json")).exit_code == 1
    assert [run["verdict"] for run in json.loads(done.stdout)["runs"]] == ["pass", "fail"]
    workspace.set({"benchmarks.words.thresholds": {"cer": 0.02}})
    assert (done := call("check", "--model", "vlm")).exit_code == 3 and "about 190 needed" in done.stdout


def test_stale_scores_get_no_verdict(workspace, server):
    workspace.set({"benchmarks.words.thresholds": {"em": 0.5}})
    workspace.run_stages(until="score")
    params = Path("params.yaml").read_bytes()

    def refusal():
        done = call("check")
        assert done.exit_code == 2 and not done.stdout
        return done.stderr

    for key, value, named in [
        ("ollama.repeat_penalty", None, "options.repeat_penalty"),
        ("benchmarks.words.prompt", "Read.", "prompt"),
        ("benchmarks.words.scorer", "lenient", "scorer"),
        ("models.vlm.tag", "other", "digest"),
        ("run.limit", 3, "run.limit"),
    ]:
        workspace.set({key: value})
        assert named in refusal()
        Path("params.yaml").write_bytes(params)
    assert call("check").exit_code == 0
    labels = Path("data/words/labels.tsv")
    labels.write_bytes(labels.read_bytes().replace(b"168", b"169"))
    workspace.run_stages(until="probe")  # a run that stopped early leaves the old scores
    assert "the data changed" in refusal()
    Path("probe.lock").write_text("<<<<<<< HEAD")
    assert "probe.lock is not valid JSON" in refusal()


def test_a_low_cer_does_not_hide_replaced_names():
    task = get_task("names")
    text = "甲方：王建國\n" + "本合約一式兩份，雙方各執一份為憑。" * 4
    annotation = {"fields": [{"name": "party_a", "kind": "person", "value": "王建國"}]}
    samples = [Sample(f"{n}.png", text, annotation=annotation) for n in range(500)]
    rows = task.score(samples, [text.replace("國", "華")] * 40 + [text] * 460, ScoreSettings())
    cer, nrr = (judge(one, rows) for one in read_thresholds("here", task, {"cer": "2%", "nrr": "1%"}))
    assert (cer.verdict, nrr.value, nrr.verdict, overall([cer, nrr])) == ("pass", 0.08, "fail", "fail")
