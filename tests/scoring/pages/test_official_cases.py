"""The scorer against what the official evaluator returned."""

import pytest
from support.needs import needs, needs_shared
from support.page_cases import REFERENCE_SETS, reference, reference_pages

from ocrlab.scoring.pages.cdm import tex_version
from ocrlab.scoring.pages.items import Item, ItemKind
from ocrlab.scoring.pages.limits import TooMuchWorkError
from ocrlab.scoring.pages.match import text as text_matching
from ocrlab.scoring.pages.normalise import normalise_formula, normalise_table, normalise_text
from ocrlab.scoring.pages.page import match_page, reading_orders, score_page
from ocrlab.scoring.pages.rows import cut_item
from ocrlab.scoring.pages.split import split_markdown
from ocrlab.scoring.pages.teds import table_scores
from ocrlab.scoring.pages.truth import read_truth
from ocrlab.tasks import get_task
from ocrlab.tasks.omnidocbench import page_sample
from ocrlab.tasks.pages import PageSettings

pytestmark = needs_shared

CASES_WITH_CDM = (
    *("model_demo", "model_olmocr2", "model_deepseek", "identity", "merged", "split", "reordered"),
    *("dropped", "inline_display", "empty_missing"),
)
CASES = (
    *CASES_WITH_CDM,
    *(
        "model_deepseek_raw",
        "wide_olmocr2",
        "pipe_tables",
        "fences",
        "typos",
        "mixed",
        "single_newlines",
        "loops",
    ),
)
COLUMNS = {
    "text_edit": ("text_block", "Edit_dist"),
    "formula_edit": ("display_formula", "Edit_dist"),
    "table_edit": ("table", "Edit_dist"),
    "teds": ("table", "TEDS"),
    "teds_s": ("table", "TEDS_structure_only"),
    "order_edit": ("reading_order", "Edit_dist"),
}
SUMMARY = {
    "text_edit": ("text_block_Edit_dist", 1),
    "order_edit": ("reading_order_Edit_dist", 1),
    "teds": ("table_TEDS", 100),
    "teds_s": ("table_TEDS_structure_only", 100),
}


@pytest.fixture(params=REFERENCE_SETS)
def folder(request):
    return request.param


def assert_official(row, expected, name, columns=COLUMNS):
    official = {column: expected.get(COLUMNS[column][0], {}).get(COLUMNS[column][1]) for column in columns}
    assert {column: row[column] for column in columns} == pytest.approx(official, abs=1e-9), name


def score_case(case, folder, *, cdm):
    _, records, answers, _ = zip(*reference_pages(case, folder), strict=True)
    return get_task("pages").score([*map(page_sample, records)], answers, PageSettings(cdm=cdm))


def official_groups(case, folder):
    """The official figures by block attribute, under our keys."""
    aggregates, figures = reference(f"expected/{case}.json", folder)["aggregates"], {}
    for ours, theirs in (("text", "text_block"), ("formula", "display_formula"), ("table", "table")):
        names = {"Edit_dist": f"{ours}_edit", "TEDS_structure_only": "teds_s", "sample_count": "samples"}
        for metric, values in aggregates[theirs]["group"].items():
            for label, value in values.items():
                figures[f"{ours}.{label.replace(': ', '=')}.{names.get(metric, metric.lower())}"] = value
    assert figures
    return figures


def test_every_case_is_checked(folder):
    cases = reference("cases.json", folder)
    assert {case["case"] for case in cases} == {*CASES, "forced_fallback"}
    assert {case["case"] for case in cases if case["cdm"]} == set(CASES_WITH_CDM)


@pytest.mark.parametrize("case", CASES)
def test_each_page_and_the_summary_are_the_official_ones(case, folder):
    rows = score_case(case, folder, cdm=False)
    for row, (name, _, _, expected) in zip(rows, reference_pages(case, folder), strict=True):
        assert_official(row, expected, name)
        assert row["notes"] == ""
    summary, official = (
        get_task("pages").summarise(rows),
        reference(f"expected/{case}.json", folder)["summary"],
    )
    for metric, (official_name, scale) in SUMMARY.items():
        assert summary[metric] * scale == pytest.approx(official[official_name], abs=1e-9)
    groups = {key: value for key, value in official_groups(case, folder).items() if not key.endswith(".cdm")}
    assert {key: value for key, value in summary.items() if "=" in key} == pytest.approx(groups, abs=1e-9)


@pytest.mark.service
@needs(tex_version(), "TeX Live")
@pytest.mark.parametrize("case", CASES_WITH_CDM)
def test_overall_is_the_official_one(case, folder):
    summary = get_task("pages").summarise(score_case(case, folder, cdm=True))
    official = reference(f"expected/{case}.json", folder)["summary"]
    assert summary["overall"] == pytest.approx(official["overall"], abs=0.25)
    groups = official_groups(case, folder)
    assert {key: summary[key] for key in groups} == pytest.approx(groups, abs=0.005)


@pytest.mark.parametrize("case", ["model_olmocr2", "model_deepseek", "mixed"])
def test_the_same_items_are_paired(case, folder):
    for name, record, answer, expected in reference_pages(case, folder):
        samples = match_page(read_truth(record), answer, set())
        elements = {"text_block": samples.text, "display_formula": samples.formulas, "table": samples.tables}
        for element, pairs in elements.items():
            ours = [[list(pair.truth_indices), list(pair.predicted_indices), *pair.edits()] for pair in pairs]
            assert ours == [sample[:4] for sample in expected.get(element, {}).get("samples", [])], name
        order = expected.get("reading_order", {"gt": [], "pred": []})
        assert reading_orders(samples.text + samples.formulas + samples.tables) == (
            order["gt"],
            order["pred"],
        )


def test_the_fallback_matcher_is_the_official_one(monkeypatch, folder):
    def give_up(*lists):
        raise TooMuchWorkError

    monkeypatch.setattr(text_matching, "quick_match", give_up)
    fell_back = reference("expected/forced_fallback.json", folder)["fallback_pages"]["quick_match_timeout"]
    pages = [entry for entry in reference_pages("forced_fallback", folder) if entry[0] in fell_back]
    assert len(pages) > 20
    for name, record, answer, expected in pages:
        assert_official(score_page(record, answer).row, expected, name, ["text_edit", "order_edit"])


def test_long_loops_score_as_officially_where_that_did_not_time_out():
    records = {record["page_info"]["image_path"]: record for record in reference("gt/real.json")}
    for loop in reference("long_loops.json"):
        row = score_page(
            records[loop["page"]], loop["prefix"] + loop["unit"] * loop["repeat"] + loop["suffix"]
        ).row
        assert row["notes"] == ""
        if not any(loop["expected"]["fallback_pages"].values()):
            assert_official(row, loop["expected"]["pages"][loop["page"]], loop["name"])


@pytest.mark.parametrize("case", ["fences", "inline_display", "model_olmocr2", "pipe_tables"])
def test_markdown_splits_into_the_official_items(case, folder):
    kinds = {
        "text_all": ItemKind.TEXT,
        "equation_isolated": ItemKind.FORMULA,
        "formula_rescue": ItemKind.SPARE_FORMULA,
        "html_table": ItemKind.TABLE,
    }
    for name, official in reference(f"items/{case}.json", folder).items():
        answer = split_markdown(reference(f"predictions/{case}.json", folder)[name])
        for word, kind in kinds.items():
            ours = [
                [word, item.category, item.start, item.end, item.content] for item in answer.of_kind(kind)
            ]
            assert ours == [item for item in official if item[0] == word], name


def test_text_normalises_as_officially(folder):
    for entry in reference("elements/text_norm.jsonl", folder):
        assert normalise_text(entry["text"]) == entry["norm"]


def test_formulas_normalise_and_cut_as_officially(folder):
    for entry in reference("elements/formula_norm.jsonl", folder):
        assert normalise_formula(entry["latex"]) == entry["norm"]
        assert [row.content for row in cut_item(Item(ItemKind.FORMULA, "", entry["latex"]))] == entry["rows"]


def test_every_table_pair_has_the_official_teds(folder):
    for entry in reference("elements/teds.jsonl", folder):
        tables = normalise_table(entry["gt"]), normalise_table(entry["pred"])
        assert tables == (entry["norm_gt"], entry["norm_pred"])
        assert table_scores(*tables) == pytest.approx((entry["teds"], entry["teds_s"]), abs=1e-9)
