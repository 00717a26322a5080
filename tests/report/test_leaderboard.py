import re
from dataclasses import replace
from pathlib import Path

from analysis.made import names_result, right_on

from ocrlab.params import load_params
from ocrlab.pipeline.results import load_results
from ocrlab.records import Notice, Official
from ocrlab.report.html import write_report
from ocrlab.report.leaderboard import leaderboard_blocks, leaderboards
from ocrlab.report.terminal import as_markdown, as_text


def test_the_leaderboard_marks_ties_and_notices():
    runs = [
        right_on(name, [1] * right + [0] * (100 - right)) for name, right in [("c", 50), ("a", 90), ("b", 88)]
    ]
    runs[0].manifest.notices.append(Notice("text", {"text": "It ran on the CPU."}))
    text = leaderboards({"words": runs})
    assert re.findall(r"(?m)^(\d=?) +(\w) ", text) == [("1=", "a"), ("1=", "b"), ("3", "c")]
    assert "90.00 [82.6, 94.5]" in text and runs[0].signature in text
    assert "a can't be told apart from b." in text and "c: It ran on the CPU." in text


def test_the_leaderboard_sets_our_figures_beside_official_ones():
    official = Official("image@sha256:00", ours={"em": 0.505, "cm": None}, difference={"em": 0.005}, notes={})
    text = " ".join(leaderboards({"words": [replace(right_on("m", [1, 0]), official=official)]}).split())
    assert "1 m * 50.00 [" in text and "ours 50.50 (+0.50) - " in text and "* By the official" in text


def test_every_form_marks_a_model_that_ran_under_other_conditions(workspace):
    workspace.set({"run.models": ["vlm", "other"]})
    workspace.run_stages(until="score")
    vlm, other = load_results()["words"]
    other = replace(other, manifest=other.manifest.with_conditions(server_version="0.1"))
    results = {"words": [vlm, other]}
    write_report(page := Path("page.html"), load_params(), results, "en", False)
    note = "Ran under other conditions than the rest of its backend: server_version."
    for render in (as_text, as_markdown):
        text = render(leaderboard_blocks(results))
        assert "other †1" in text and f"†1 other: {note}" in text and "vlm †" not in text
    assert f"<b>†1 other</b> · {note}" in page.read_text(encoding="utf-8")


def test_a_metric_on_fewer_samples_says_so_in_every_form(workspace):
    results = {"words": [names_result("m", [0] * 6 + [None] * 4, [0] * 10)]}
    assert leaderboards(results).count("(6 of 10)") == 1
    write_report(page := Path("page.html"), load_params(), results, "en", True)
    assert "<small>on 6 of 10 samples</small>" in page.read_text(encoding="utf-8")


def test_models_with_the_same_predictions_are_called_identical():
    text = leaderboards({"words": [right_on(name, [1, 0]) for name in "ab"]})
    assert "= a is identical to b" in text and "told apart" not in text
