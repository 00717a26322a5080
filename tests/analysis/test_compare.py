import re
from dataclasses import replace
from pathlib import Path

import pytest
from analysis.made import call, call_json, names_result, right_on, text_result

from ocrlab.analysis.ablation.effects import measure_effects
from ocrlab.analysis.ablation.plan import Plan
from ocrlab.analysis.compare import NamedResult, compare
from ocrlab.errors import UserError
from ocrlab.records import Notice
from ocrlab.report.tables import comparison_blocks, effects_blocks, overview_blocks
from ocrlab.report.terminal import as_markdown, as_text


def compared(a, b):
    return compare([(NamedResult("a", a), NamedResult("b", b))])[0]


def test_the_studys_779_gained_and_120_lost():
    before = right_on("m", [1] * 1624 + [0] * 779 + [1] * 120 + [0] * 1183, **{"options.repeat_penalty": 1.6})
    after = right_on("m", [1] * 1624 + [1] * 779 + [0] * 120 + [0] * 1183)
    found = compared(before, after)
    assert (found.samples, found.identical, found.warnings) == (3706, 2807, [])
    text = " ".join(as_text(comparison_blocks([found])).split())
    assert "options.repeat_penalty 1.6 not set" in text
    assert "em 47.06% 64.84% +17.78 +16.29 to +19.25 <0.001 779 120 better" in text
    assert found.differences[-1].metric.name == "cer" and found.differences[-1].verdict == "better"


def test_two_changed_conditions_get_a_warning():
    found = compared(right_on("m", [1, 0], prompt="a"), right_on("m", [1, 1], prompt="b", scorer="lenient"))
    assert [change.name for change in found.changes] == ["prompt", "scorer"]
    assert "2 conditions differ" in found.warnings[0].text()


def test_an_exception_of_one_run_alone_gets_a_warning():
    a, b = right_on("a", [1, 1]), right_on("b", [1, 0])
    a.manifest.notices.append(Notice("gpu_unknown"))
    b.manifest.notices.extend([Notice("gpu_unknown"), Notice("failed", {"count": 1})])
    assert [it.text() for it in compared(a, b).warnings] == [
        "In b: Requests that failed, and are scored as wrong: 1."
    ]


def test_other_data_is_paired_by_name_and_label():
    a = text_result("m", ["一", "二", "三", "四"], ["一", "x", "三", "四"])
    b = text_result("m", ["一", "二", "叁"], ["一", "二", "三"], data="other")
    b.rows.reverse()
    found = compared(a, b)
    assert "The data differs" in found.warnings[0].text() and found.samples == 2
    assert (found.differences[0].a, found.differences[0].b) == (0.5, 1)
    assert compared(a, text_result("m", ["五"], ["五"], data="third")).differences == []


def test_a_setting_that_changed_no_answer_is_called_out():
    a, b = (right_on("m", [1, 0], **{"options.repeat_penalty": value}) for value in (1.0, 1.6))
    assert "options.repeat_penalty changed no answer. Several Ollama" in " ".join(
        it.text() for it in compared(a, b).warnings
    )


def test_slices_and_examples_show_where_it_moved():
    kinds = [{"kind": "sign"}] * 10 + [{"kind": "poster"}] * 10
    found = compared(right_on("a", [0] * 10 + [1] * 10, kinds), right_on("b", [1] * 19 + [0], kinds))
    assert [(moved.value, moved.a, moved.b) for moved in found.slices] == [("sign", 0, 1), ("poster", 1, 0.9)]
    assert [(one.image, one.gained) for one in found.examples][2:] == [("2.png", True), ("19.png", False)]


def test_gains_in_one_document_are_one_piece_of_evidence():
    documents = [{"group": f"doc{n // 20}"} for n in range(100)]
    patterns = [0] * 20 + [1] * 80, [1] * 100
    assert compared(*(right_on("m", pattern) for pattern in patterns)).differences[0].verdict == "better"
    assert compared(*(right_on("m", pattern, documents) for pattern in patterns)).differences[0].p > 0.3


def test_a_models_text_stays_text():
    found = compared(text_result("a", ["字"], ["字"]), text_result("b", ["字"], ["`|\n<b>@all\x1b[2J"]))
    assert "\x1b" not in as_text(comparison_blocks([found]))
    assert "`` `\\|\\n<b>@all\\u001b[2J ``" in as_markdown(comparison_blocks([found]))


def test_models_are_compared_by_name(workspace, server, tmp_path):
    server.answer = lambda label, body: label if body["model"] == "vlm" else label[:2]
    workspace.set({"run.models": ["vlm", "other"]})
    workspace.run_stages(until="score")
    (found,) = call_json("compare", "vlm", "other")["comparisons"]
    assert (found["metrics"]["em"]["lost"], found["identical"]) == (5, 1)
    assert call_json("compare")["comparisons"] == [found]
    with pytest.raises(UserError, match="did you mean 'other'"):
        call("compare", "vlm", "otehr")
    for summary_only in (False, True):
        workspace.set({"report.summary_only": summary_only})
        markdown = call("compare", "--markdown", "--html", page := tmp_path / "page.html").stdout
        assert ("牛肉麵" in markdown) == ("牛肉" in page.read_text(encoding="utf-8")) == (not summary_only)


def test_more_than_two_models_get_a_row_for_each_pair(workspace, server):
    server.answer = lambda label, body: label if body["model"] == "vlm" else label[:2]
    workspace.set({"models.v1": {"backend": "openai", "tag": "vlm", "base_url": f"{server.url}/v1"}})
    workspace.set({"run.models": ["vlm", "other", "v1"]})
    workspace.run_stages(until="score")
    text = call("compare").stdout
    assert re.findall(r"(?m)^(\w+) +(\w+) +em +\S+ +\S+ +(\S+)", text) == [
        ("vlm", "other", "-83.33"),
        ("vlm", "v1", "+0.00"),
        ("other", "v1", "+83.33"),
    ]
    assert "Warning, for vlm and v1; other and v1: The backends differ" in text and "example " not in text
    assert call("compare", "--metric", "cer").stdout.count(" cer ") == 3
    assert "example " in call("compare", "vlm", "other").stdout


def test_a_stopped_run_is_not_compared_by_the_scores_of_the_one_before(workspace, server):
    workspace.set({"run.models": ["vlm", "other"]})
    workspace.run_stages(until="score")
    workspace.set({"ollama.top_k": 3})
    workspace.run_stages(until="smoke")
    server.stop()
    with pytest.raises(UserError, match=r"out of date: options\.top_k changed"):
        call("compare")
    workspace.set({"ollama.top_k": 64})
    assert "6 with identical answers" in call("compare").stdout


def test_revisions_are_read_from_dvcs_cache(workspace, server, tmp_path, monkeypatch):
    from dvc.repo import Repo

    def run_and_record():
        workspace.run_stages()
        with Repo() as repo:
            repo.commit([], force=True)

    server.answer = lambda label, body: label * (1 if body["options"]["repeat_penalty"] == 1 else 2)
    run_and_record()
    workspace.commit()
    workspace.set({"ollama.repeat_penalty": 1.6})
    run_and_record()
    scores = Path("data/scores/words/vlm.parquet")
    before = workspace.git("status", "--short"), scores.read_bytes()
    (found,) = call_json("compare", "HEAD")["comparisons"]
    assert found["changes"] == [{"name": "options.repeat_penalty", "a": 1, "b": 1.6}]
    assert found["metrics"]["em"]["delta"] == -1
    assert (workspace.git("status", "--short"), scores.read_bytes()) == before
    with pytest.raises(UserError, match="HEAD~1 has no scores"):
        call("compare", "HEAD~1:ppocr", "HEAD~1")

    workspace.git("clone", ".", clone := tmp_path / "clone")
    monkeypatch.chdir(clone)
    with pytest.raises(UserError, match=r"HEAD has no scores .* not in DVC's cache"):
        call("compare", "HEAD")


def test_a_pair_is_corrected_only_for_the_pairs_shown():
    base = NamedResult("base", right_on("m", [1] * 14 + [0] * 6))
    worse = NamedResult("worse", right_on("m", [0] * 20))
    (alone,) = compare([(base, worse)])
    assert alone.differences[0].p_holm == alone.differences[0].p == pytest.approx(2 / 2**14)
    many = compare([(base, worse)] * 132, "em")
    assert {(one.differences[0].p_holm, one.differences[0].verdict) for one in many} == {
        (264 / 2**14, "worse")
    }
    assert "p allows for 132 tests" in as_text(overview_blocks(many))


def test_only_the_judging_metric_shows_a_verdict():
    pair = NamedResult("a", right_on("a", [0] * 20)), NamedResult("b", right_on("b", [1] * 20))
    for metric in ("em", "cer"):
        text = as_text(comparison_blocks(compare([pair], metric)))
        assert re.findall(r"(?m)^(\w+) .* better$", text) == [metric]


def test_the_same_predictions_are_identical_and_count_as_no_test():
    base, twin, other = (NamedResult(str(n), right_on("m", [n] * 6)) for n in (0, 0, 1))
    same, tested = compare([(base, twin), (base, other)])
    assert {found.verdict for found in same.differences} == {"identical"}
    assert (
        tested.differences[0].p_holm == tested.differences[0].p and tested.differences[0].verdict == "better"
    )


def test_equal_scores_or_equal_predictions_alone_are_not_identical():
    a, b = (text_result("m", ["甲"] * 8, [answer] * 8) for answer in "乙丙")
    assert compared(a, b).differences[0].verdict == "unclear"
    rescored = replace(a, rows=[row | {"em": 1.0} for row in a.rows])  # as a kinder scorer would
    assert compared(a, rescored).differences[0].verdict == "better"


def test_an_ablation_calls_a_variant_without_effect_identical():
    variants = Plan(sweep={"options.seed": [1, 2, 3]}).expand()
    effects = measure_effects(variants, [right_on("m", [right] * 6) for right in (0, 0, 1)])
    assert re.findall(r"identical|unclear|better", as_text(effects_blocks(effects))) == [
        "identical",
        "better",
    ]


def test_a_metric_on_fewer_samples_says_so():
    a, b = names_result("a", [0] * 10, [0] * 10), names_result("b", [0] * 6 + [None] * 4, [0] * 10)
    assert re.search(
        r"(?m)^cer +0.00% +0.00% \(6 of 10\)", text := as_text(comparison_blocks([compared(a, b)]))
    )
    assert text.count("of 10") == 1
