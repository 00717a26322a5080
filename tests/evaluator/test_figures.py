"""Batches, cached results and the stage, with the container replaced by a function."""

import shutil
from pathlib import Path

import pytest
from support.page_cases import block, page
from support.pages import DEMO_LABELS, answered, page_record, use_demo_pages

from ocrlab._util.files import read_json, write_json
from ocrlab.errors import UserError
from ocrlab.evaluator import figures
from ocrlab.evaluator.figures import evaluate_pages
from ocrlab.evaluator.labels import complete_label
from ocrlab.evaluator.records import (
    FIGURES,
    AnsweredPage,
    NoResultError,
    OfficialFigures,
    StalledError,
    StarvedError,
)
from ocrlab.evaluator.run import KNOWN_PAGE, Evaluator
from ocrlab.params import load_params
from ocrlab.pipeline.results import load_result
from ocrlab.scoring.pages.page import score_page
from ocrlab.workspace import cache_dir, official_file

IMAGE = "sha256:" + "1" * 64
EVALUATOR = Evaluator(IMAGE, True, 10)


@pytest.fixture
def runs(monkeypatch):
    """The answers that each container was given."""
    runs = []

    def score(self, pages):
        runs.append(answers := [page.answer for page in pages])
        if "STALL" in answers:
            raise StalledError("it was stopped")
        if "CRASH" in answers or (answers == ["ONCE"] and runs.count(answers) == 1):
            raise NoResultError("it ended with status 139")
        if any("HUNGRY" in answer for answer in answers):
            raise StarvedError("it was killed")
        if "CTRL-C" in answers:
            raise KeyboardInterrupt
        if any(page.image == "broken.png" for page in pages):
            raise NoResultError("it wrote nothing")
        return [
            dict.fromkeys(FIGURES, 0.25) | {"text_edit": 0.25 if it else 1, "notes": []} for it in answers
        ]

    monkeypatch.setattr(Evaluator, "check", lambda self: None)
    monkeypatch.setattr(Evaluator, "score", score)
    return runs


def test_a_rerun_resumes_and_scores_only_what_changed(runs, monkeypatch):
    monkeypatch.setattr(figures, "BATCH_SIZE", 2)
    with pytest.raises(KeyboardInterrupt):
        evaluate_pages(EVALUATOR, answered("a", "b", "c", "CTRL-C"), "test")
    runs.clear()
    evaluate_pages(EVALUATOR, answered("a", "b", "c", "d"), "test")
    evaluate_pages(EVALUATOR, answered("a", "B", "c", "d"), "test")
    evaluate_pages(EVALUATOR, [AnsweredPage(page_record("page0.png", "A corrected label."), "a")], "test")
    evaluate_pages(Evaluator("another", True, 10), answered("a"), "test")
    evaluate_pages(Evaluator(IMAGE, False, 10), answered("a"), "test")
    assert runs == [["c", "d"], ["B"], ["a"], ["a"], ["a"]]


def test_results_that_the_first_release_cached_are_still_used(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    row = dict.fromkeys(FIGURES, 0.125) | {"notes": []}
    name = "441583a374cc35fec1d352b767af079d09b68c0e5e7c240b94ef01fe2c2072a3"  # as 73f7996 made it
    write_json(cache_dir("official") / name, {"row": row, "timeout": 10})
    assert evaluate_pages(EVALUATOR, answered("a"), "test") == [row]
    assert not runs


def test_a_stalled_page_is_tried_again_only_with_more_time(runs):
    for seconds in (10, 10, 5, 20):
        rows = evaluate_pages(Evaluator(IMAGE, True, seconds), answered("a", "STALL"), "test")
        assert [(row["text_edit"], row["notes"]) for row in rows] == [(0.25, []), (1, ["stalled"])]
    assert runs == [["a", "STALL"], ["a"], ["STALL"], [""], ["STALL"], [""]]


def test_a_passing_failure_costs_the_page_nothing(runs):
    [row] = evaluate_pages(EVALUATOR, answered("ONCE"), "test")
    assert (row["text_edit"], row["notes"]) == (0.25, [])


def test_a_page_that_crashed_is_tried_again_by_the_next_run(runs):
    for _ in range(2):
        assert evaluate_pages(EVALUATOR, answered("CRASH"), "test")[0]["notes"] == ["crashed"]
    assert runs == [["CRASH"], ["CRASH"], [""]] * 2


def test_a_lack_of_memory_stops_the_run_unless_the_answer_loops(runs):
    with pytest.raises(UserError, match="more memory"):
        evaluate_pages(EVALUATOR, answered("HUNGRY"), "test")
    assert evaluate_pages(EVALUATOR, answered("HUNGRY " * 500), "test")[0]["notes"] == ["crashed"]


def test_batches_and_their_time_limits_go_by_formulas(runs):
    two_rows = block(r"$$\begin{aligned} a&=1 \\ b&=2 \end{aligned}$$", "equation_isolated")
    pages = [
        AnsweredPage(page(*[two_rows] * count, name=f"{number}.png"), str(count))
        for number, count in enumerate([40, 50, 20, 300, 1, 0])
    ]
    evaluate_pages(EVALUATOR, pages, "test")
    evaluate_pages(Evaluator(IMAGE, False, 10), pages, "test")
    assert runs == [["40", "50"], ["20"], ["300"], ["1", "0"], ["40", "50", "20", "300", "1", "0"]]
    assert EVALUATOR.time_limit(pages[3:4]) > 2 * 600 * 1.4


def test_a_completed_label_scores_as_it_did():
    blocks = [block("No id, "), block("one ", anno_id=0), block("paragraph.", anno_id=1, attribute=None)]
    blocks += [{"category_type": kind} for kind in ("text_block", "table", "equation_isolated")]
    links = [
        {"source_anno_id": 0, "target_anno_id": end, "relation_type": "truncated"} for end in (1, 2, None)
    ]
    record = page(relations=[*links, {}]) | {"layout_dets": blocks}
    completed = complete_label(record, "a.png")
    assert score_page(completed, "No id, one\n\nparagraph") == score_page(record, "No id, one\n\nparagraph")
    assert [it["anno_id"] for it in completed["layout_dets"]] == [3, 0, 1, 6, 7, 8]
    assert completed["extra"]["relation"] == links[:2]
    assert [
        it[key] for it, key in zip(completed["layout_dets"][3:], ("text", "html", "latex"), strict=True)
    ] == [""] * 3


def test_the_size_of_the_image_is_said_before_it_is_pulled(tmp_path, monkeypatch, capfd):
    script = '#!/bin/sh\n[ "$1" = pull ] && echo pulling >&2 && echo asked\n[ "$1" = version ]\n'
    (docker := tmp_path / "docker").write_text(script)
    docker.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match=r"could not pull.*\(pulling\)"):
        Evaluator(f"stand-in@{IMAGE}", True, 10).check()
    assert "14 GB to download, and takes 32 GB on disk" in capfd.readouterr().err


def test_a_formula_that_the_official_font_cannot_draw_is_noted(runs, workspace):
    shutil.copytree(DEMO_LABELS.parent, "mine")
    labels = read_json(DEMO_LABELS)
    for record, word in zip(labels, ("體積", "体积"), strict=False):
        record["layout_dets"].append(block(rf"$$\text{{{word}}}$$", "equation_isolated"))
    write_json(Path("mine/labels.json"), labels)
    use_demo_pages(workspace, evaluator=IMAGE, cdm=True, source={"path": "mine/labels.json"})
    workspace.run_stages(until="evaluate")
    result = load_result("demo_pages", "vendor")
    assert result.official.notes == {"columns.png": ["cdm_font"]}
    assert "Traditional" in result.manifest.notices[-1].text()


def test_a_looping_answer_goes_alone(runs):
    loop = "and so on, " * 500
    evaluate_pages(EVALUATOR, answered("a", loop, "b"), "test")
    assert runs == [["a", "b"], [loop]]


def test_a_page_that_fails_even_unanswered_stops_the_run(runs):
    with pytest.raises(UserError, match=r"fails on broken\.png even with an empty answer"):
        evaluate_pages(EVALUATOR, [AnsweredPage(page_record("broken.png"), "a")], "test")


def test_results_have_the_official_figures_with_ours_beside_them(runs, workspace):
    (use_demo_pages(workspace) / "columns.md").write_text("STALL")
    workspace.run_stages(until="evaluate")
    ours = load_result("demo_pages", "vendor")
    assert ours.official is None and not runs

    workspace.set({"benchmarks.demo_pages.evaluator": IMAGE})
    workspace.run_stages()
    result = load_result("demo_pages", "vendor")
    assert workspace.metrics()["demo_pages"]["vendor"]["text_edit"] == result.headline["text_edit"] == 0.5
    assert result.official.ours["text_edit"] == ours.headline["text_edit"]
    assert result.official.difference["text_edit"] == pytest.approx(ours.headline["text_edit"] - 0.5)
    assert result.official.notes == {"columns.png": ["stalled"]}
    assert [row["text_edit"] for row in result.rows] == [1, 0.25, 0.25]
    assert [row["ours_text_edit"] for row in result.rows] == [row["text_edit"] for row in ours.rows]
    assert result.manifest.conditions == ours.manifest.conditions | {"evaluator": IMAGE}
    assert result.signature != ours.signature
    assert "stalled the official evaluator" in result.manifest.notices[-1].text()
    assert load_result("demo_pages", "vendor", columns=[]).headline == result.headline

    stored = read_json(official_file("demo_pages"))["vendor"]
    assert " ".join(stored) == "image summary ours difference manifest scoring pages result_files"
    assert stored["result_files"]["missing"] == [row["image"] for row in result.rows]
    assert list(stored["pages"][0]) == ["image", "overall", *FIGURES, "notes"]
    assert OfficialFigures.from_json(stored).to_json() == stored


def test_official_figures_of_older_answers_are_not_shown(runs, workspace):
    answers = use_demo_pages(workspace, evaluator=IMAGE)
    workspace.run_stages(until="evaluate")
    (answers / "table.md").write_text("Something else.")
    workspace.run_stages(until="score")
    with pytest.raises(UserError, match="out of date"):
        load_result("demo_pages", "vendor")


def test_a_missing_docker_is_found_before_any_inference(workspace, server, monkeypatch):
    use_demo_pages(workspace, evaluator=IMAGE)
    workspace.set({"run.benchmarks": ["words", "demo_pages"], "run.models": ["vlm"]})
    which = shutil.which
    monkeypatch.setattr(
        shutil, "which", lambda name, **more: None if name == "docker" else which(name, **more)
    )
    with pytest.raises(UserError, match=r"(?s)preflight.*demo_pages: .*Docker is not installed.*`evaluator`"):
        workspace.run_stages()
    assert not server.asked


@pytest.mark.parametrize(
    ("benchmark", "image", "message"),
    [("demo_pages", "evaluator:latest", "a tag can move"), ("words", IMAGE, "pages task only")],
)
def test_an_evaluator_needs_a_digest_and_pages(workspace, benchmark, image, message):
    workspace.set({f"benchmarks.{benchmark}.evaluator": image})
    with pytest.raises(UserError, match=message):
        load_params()


def test_the_page_that_checks_an_image_is_right_by_the_official_rules():
    row, formulas, _ = score_page(KNOWN_PAGE.record, KNOWN_PAGE.answer)
    assert (row["text_edit"], row["teds"], row["formula_edit"], len(formulas)) == (0, 1, 0, 1)
