"""The pages task: aggregation, CDM's absence, cached scores and the figures that are not official."""

import json
import shutil
from pathlib import Path

import pytest
from support.commands import ocrlab
from support.page_cases import block, page, table
from support.pages import DEMO_LABELS, use_demo_pages

from ocrlab import load
from ocrlab._util.files import read_json, write_json
from ocrlab.records import Sample
from ocrlab.scoring.pages import cdm
from ocrlab.scoring.pages.limits import Note
from ocrlab.scoring.pages.page import surplus_share
from ocrlab.tasks import get_task, page_scores, pages
from ocrlab.tasks.omnidocbench import page_sample
from ocrlab.tasks.pages import PageSettings
from ocrlab.workspace import REPORT_PAGE, scores_file

TASK = get_task("pages")
GRID = table(["a", "b"])
SAMPLES = [
    page_sample(record)
    for record in (
        page("abcdefghij", name="text.png"),
        page("klmnopqrst", block(GRID, "table"), block("$$x+1$$", "equation_isolated"), name="all.png"),
        page(block("$$y-2$$", "equation_isolated"), block("$$z=3$$", "equation_isolated"), name="math.png"),
    )
]
ANSWERS = ["abcdefghXX", f"klmnopqrst\n\n{table(['a', 'X'])}\n\n$$x+1$$", "$$y-2$$"]


@pytest.fixture
def typeset(monkeypatch):
    """In place of TeX, a formula scores 1 if it has any prediction. Lists the pairs that were asked for."""
    asked = []

    def score_formulas(pairs):
        asked.extend(pairs)
        return [float(bool(predicted)) for _, predicted in pairs]

    monkeypatch.setattr(cdm, "tex_version", lambda: "TeX 1")
    monkeypatch.setattr(cdm, "score_formulas", score_formulas)
    return asked


@pytest.fixture
def scored(monkeypatch):
    answers, score_page = [], page_scores.score_page
    monkeypatch.setattr(
        page_scores, "score_page", lambda page, answer: answers.append(answer) or score_page(page, answer)
    )
    return answers


def test_each_term_of_overall_is_a_mean_over_the_pages_that_have_it(typeset, capsys):
    rows = TASK.score(SAMPLES, ANSWERS, PageSettings())
    assert [row["cdm"] for row in rows] == [None, 1, 0.5]
    assert [row["overall"] for row in rows] == [None, pytest.approx((100 + 100 + 200 / 3) / 3), None]
    assert TASK.summarise(rows)["overall"] == pytest.approx((90 + 75 + 200 / 3) / 3)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(("wanted", "reason"), [(True, "TeX Live"), (False, "switched off")])
def test_without_cdm_it_and_overall_are_null_and_a_line_says_why(monkeypatch, capsys, wanted, reason):
    monkeypatch.setattr(cdm, "tex_version", lambda: None if wanted else "TeX 1")
    pages._say_why_no_cdm.cache_clear()
    for _model in range(2):
        summary = TASK.summarise(TASK.score(SAMPLES, ANSWERS, PageSettings(cdm=wanted)))
        assert (summary["cdm"], summary["overall"], summary["text_edit"]) == (None, None, 0.1)
    (line,) = capsys.readouterr().err.splitlines()
    assert reason in line


def test_tex_is_part_of_the_environment_only_with_cdm(typeset):
    assert (PageSettings().environment(), PageSettings(cdm=False).environment()) == ("TeX 1", None)


def test_only_changed_pages_are_scored_again(tmp_path, typeset, scored):
    settings = PageSettings(cache=tmp_path)
    first = TASK.score(SAMPLES, ANSWERS, settings)
    assert TASK.score(SAMPLES, ANSWERS, settings) == first
    assert (scored, len(typeset)) == (ANSWERS, 3)

    relabelled = [page_sample(page("abcdefghXX", name="text.png")), *SAMPLES[1:]]
    answers = [*ANSWERS[:2], "$$z=3$$"]
    rows = TASK.score(relabelled, answers, settings)
    assert (scored[3:], len(typeset)) == ([answers[0], answers[2]], 5)
    assert rows == TASK.score(relabelled, answers, PageSettings())


def test_new_tex_redoes_cdm_and_new_code_redoes_all(tmp_path, monkeypatch, typeset, scored):
    TASK.score(SAMPLES, ANSWERS, PageSettings(cdm=False, cache=tmp_path))
    assert TASK.score(SAMPLES, ANSWERS, PageSettings(cache=tmp_path))[1]["cdm"] == 1
    monkeypatch.setattr(cdm, "tex_version", lambda: "TeX 2")
    TASK.score(SAMPLES, ANSWERS, PageSettings(cache=tmp_path))
    assert (len(scored), len(typeset)) == (3, 6)
    monkeypatch.setattr(page_scores, "hash_code", lambda *parts: "edited")
    TASK.score(SAMPLES, ANSWERS, PageSettings(cache=tmp_path))
    assert (len(scored), len(typeset)) == (6, 9)


def test_damaged_cached_scores_are_computed_again(tmp_path, scored):
    settings = PageSettings(cdm=False, cache=tmp_path)
    rows = TASK.score(SAMPLES, ANSWERS, settings)
    next((tmp_path / "pages").iterdir()).write_text('[{"text_edit": 0.')
    assert TASK.score(SAMPLES, ANSWERS, settings) == rows
    assert len(scored) == len(ANSWERS) + 1


def test_many_pages_keep_their_order_across_cores():
    answers = ["abcdefghij"[: number % 11] for number in range(40)]
    rows = TASK.score([SAMPLES[0]] * 40, answers, PageSettings(cdm=False))
    assert [row["text_edit"] for row in rows] == [(10 - len(answer)) / 10 for answer in answers]


def test_loop_and_truncation_rates_and_the_flattened_page():
    answers = [SAMPLES[0].text, "and so on " * 50, ""]
    rows = TASK.score(SAMPLES, answers, PageSettings(cdm=False))
    summary = TASK.summarise(rows)
    assert summary["loop_rate"] == summary["unofficial_em"] == pytest.approx(1 / 3)
    assert (summary["surplus_share"], summary["truncation_rate"]) == (0.5, None)
    served = [row | {"truncated": cut} for row, cut in zip(rows, (False, True, None), strict=True)]
    assert TASK.summarise(served)["truncation_rate"] == 0.5


def test_surplus_is_what_the_page_does_not_have():
    first, second, invented = "the boats leave at dawn ", "prices fell in March ", "quick jumpy wizards vex "
    assert surplus_share(first + second, f"# {second}\n\n<b>{first}</b>") == 0
    assert surplus_share(first + second, first) == 0
    assert surplus_share(first, first + invented) == pytest.approx(20 / 39)
    assert surplus_share(first, first * 4) == 0.75
    assert surplus_share(first, "---") is None


def test_a_table_in_latex_is_named_under_the_leaderboard(workspace, capsys):
    (use_demo_pages(workspace) / "table.md").write_text(r"\begin{tabular}{ll} a & b \end{tabular}")
    workspace.set({"benchmarks.demo_pages.postprocess": "raw"})
    workspace.run_stages()
    assert workspace.metrics()["demo_pages"]["vendor"]["teds"] == 0
    assert "written in LaTeX, for which our scorer gives nothing: 1." in capsys.readouterr().out


def test_every_note_has_a_sentence():
    assert len(TASK.notices([{"notes": " ".join(Note)}])) == len(Note)


def test_plain_labels_are_refused():
    assert TASK.problems(SAMPLES) == []
    assert "OmniDocBench" in TASK.problems([Sample("a.png", "text")])[0]


def test_figures_by_attribute_are_means_over_tables_and_formulas_not_pages(typeset):
    plain, spans = (block(GRID, "table", attribute={"with_span": it}) for it in (False, True))
    formula = block("$$x+1$$", "equation_isolated", attribute={"formula_type": "print"})
    samples = [page_sample(page(plain, plain, spans, formula)), page_sample(page(plain, formula, formula))]
    summary = TASK.summarise(TASK.score(samples, [f"{GRID * 3}\n\n$$x+1$$", ""], PageSettings()))
    assert summary["teds"] == 0.5
    assert (summary["table.with_span=False.teds"], summary["table.with_span=False.samples"]) == (2 / 3, 3)
    assert (summary["table.with_span=True.teds_s"], summary["table.with_span=True.table_edit"]) == (1, 0)
    assert summary["formula.formula_type=print.cdm"] == 1 / 3


def test_figures_by_attribute_reach_the_command_the_files_and_the_report(workspace):
    shutil.copytree(DEMO_LABELS.parent, "mine")
    labels = read_json(DEMO_LABELS)
    for found in (it for record in labels for it in record["layout_dets"]):
        found["attribute"] = {"line": "<b>few", "language": "en"}
    write_json(Path("mine/labels.json"), labels)
    use_demo_pages(workspace, source={"path": "mine/labels.json"})
    workspace.run_stages()
    command = "score", "mine/labels.json", "answers", "--no-cdm"
    for figures in (
        json.loads(ocrlab(*command, "--json").stdout),
        read_json(scores_file("demo_pages", "vendor").with_suffix(".json"))["summary"],
        load()["demo_pages"]["vendor"].metrics,
    ):
        assert (figures["table.line=<b>few.teds"], figures["text.language=en.text_edit"]) == (1, 0)
    listed = [line.split() for line in ocrlab(*command).stdout.splitlines() if "=" in line.partition(" ")[0]]
    assert listed == [["table.line=<b>few.teds", "100.00%"]]
    report = REPORT_PAGE.read_text(encoding="utf-8")
    assert "Table TEDS by kind" in report and "&lt;b&gt;few (1)" in report
