import json
from pathlib import Path

import numpy as np
import pytest
from analysis.made import call, names_result, right_on

from ocrlab.analysis.check import Checked, judge, overall, read_thresholds
from ocrlab.errors import UserError
from ocrlab.records import Sample
from ocrlab.report.as_json import check_json
from ocrlab.report.tables import check_blocks
from ocrlab.report.terminal import as_text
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


@pytest.mark.parametrize(("edits", "needed"), [([0] * 20, 190), ([1] + [0] * 19, 190), ([1, 2] * 10, 200)])
def test_a_clean_record_on_few_samples_is_no_pass(edits, needed):
    found = judged(documents(edits), cer=0.02)
    assert (found.verdict, found.needed) == ("too few samples", needed)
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


def error_rows(edits, length=1000):
    return [
        {"char_edits": count, "chars": length, "word_edits": count, "words": length, "cer": count / length}
        for count in edits
    ]


def simulate(size, usual, rare, loop, trials, metric="cer"):
    """Judges sets of a system with a `usual` error rate, and a `rare` share of `loop` lengths of errors."""
    random = np.random.default_rng(0)
    sets = np.where(
        random.random((trials, size)) < rare, loop * 1000, random.poisson(usual * 1000, (trials, size))
    )
    return [judged(error_rows(edits), **{metric: "2%"}) for edits in sets.tolist()]


@pytest.mark.parametrize(
    ("size", "usual", "rare"), [(200, 0.015, 0.006), (400, 0.018, 0.003), (400, 0, 0.021)]
)
def test_a_system_just_over_the_capped_limit_hardly_ever_passes(size, usual, rare):
    assert sum(one.verdict == "pass" for one in simulate(size, usual, rare, 20, 200)) <= 8


@pytest.mark.parametrize("metric", ["cer", "wer", "cer_mean"])
def test_rare_long_loops_pass_only_on_the_capped_rate_and_never_when_measured_over(metric):
    found = simulate(400, 0.004, 0.002, 40, 60, metric)  # the true rate is 8.4%, and 0.6% when capped
    passed = [one for one in found if one.verdict == "pass"]
    assert passed and all(one.capped is not None and one.value <= 0.02 for one in passed)


@pytest.mark.parametrize("metric", ["cer", "wer", "cer_mean"])
@pytest.mark.parametrize(("loop", "passes"), [(20_000, True), (50_000, False)])
def test_one_loop_is_capped_unless_it_takes_the_measured_rate_over_the_limit(metric, loop, passes):
    found = judged(error_rows([loop] + [0] * 1999), **{metric: "2%"})
    assert (found.verdict == "pass", found.capped) == (passes, 1 / 2000)


def test_the_verdict_names_the_cap_and_the_samples_that_it_rests_on():
    result = names_result("m", [0] * 240 + [None] * 160, [0] * 400)
    thresholds = read_thresholds("here", result.task, {"cer": "2%", "nrr": "2%"})
    checked = Checked(result, [judge(one, result.rows) for one in thresholds])
    text, metrics = as_text(check_blocks(checked)), check_json(checked)["metrics"]
    assert "words, m: pass (cer capped at each sample's length)" in text and "0.00% (240 of 400)" in text
    assert [(one["capped"], one["samples"]) for one in metrics.values()] == [(0, 240), (None, 400)]


def test_a_rate_over_its_limit_is_not_shown_as_the_end_of_its_own_interval():
    found = judged(documents([9000] * 8 + [0] * 16), cer=0.02)
    assert found.verdict == "fail" and found.interval.low < found.value == 3 < found.interval.high
