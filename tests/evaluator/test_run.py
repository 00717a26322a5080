"""The parser and the merging of batches, on what the official evaluator really wrote."""

import gzip
import json
import shutil
from base64 import b64decode
from statistics import fmean

import pytest
from support.needs import SHARED, needs_shared

from ocrlab._util.files import read_json, write_json
from ocrlab.evaluator.figures import evaluate_pages
from ocrlab.evaluator.records import AnsweredPage, NoResultError
from ocrlab.evaluator.result_files import gather_files
from ocrlab.evaluator.run import Evaluator, read_output
from ocrlab.scoring.metric import mean
from ocrlab.tasks.omnidocbench import page_sample
from ocrlab.tasks.pages import OVERALL

pytestmark = needs_shared
DATA = SHARED / "data/omnidocbench"
PREFIX = "predictions_quick_match_"
METRICS = {"text_block": [], "reading_order": [], "display_formula": ["CDM"]} | {
    "table": ["TEDS", "TEDS_structure_only"]
}


def pages_of(truth):
    return [AnsweredPage(page_sample(page).annotation["page"], "") for page in read_json(DATA / "gt" / truth)]


def leaderboard(rows):
    def percent(name):
        return value if (value := mean(name).value(rows)) is None else value * 100

    return {
        "text_block_Edit_dist": mean("text_edit").value(rows),
        "display_formula_CDM": percent("cdm"),
        "table_TEDS": percent("teds"),
        "table_TEDS_structure_only": percent("teds_s"),
        "reading_order_Edit_dist": mean("order_edit").value(rows),
        "overall": OVERALL.value(rows),
    }


def official_leaderboard():
    summary = read_json(DATA / f"official_raw/{PREFIX}run_summary.json")["notebook_metric_summary"]
    figures = {name: figure["notebook_value"] for name, figure in summary["metrics"].items()}
    return figures | {"overall": summary["overall_notebook"]}


@pytest.fixture
def raw(tmp_path):
    for file in (DATA / "official_raw").iterdir():
        shutil.copyfile(file, tmp_path / file.name)
    return tmp_path


def edit(folder, name, change):
    change(content := read_json(file := folder / f"{PREFIX}{name}.json"))
    write_json(file, content)


def write_case(folder, case, images, totals=None):
    """The result files of a run on some of a reference case's pages."""
    made = {"match_debug": {"page_count": len(images), "text_match_fallback_pages": case["fallback_pages"]}}
    for element, metrics in METRICS.items():
        found = {it: case["pages"][it][element] for it in images if element in case["pages"].get(it, {})}
        edits = {image: page["Edit_dist"] for image, page in found.items()}
        if edits:
            write_json(folder / f"{PREFIX}{element}_per_page_edit.json", edits)
        samples = [
            {"image_name": image, "metric": dict(zip(metrics, sample[4:], strict=False))}
            for image, page in found.items()
            for sample in page.get("samples", [])
        ]
        write_json(folder / f"{PREFIX}{element}_result.json", samples)
        made[element] = (totals or {}).get(element) or {
            "all": {"Edit_dist": {"ALL_page_avg": fmean(edits.values()) if edits else "NaN"}},
            "page": {
                metric: {"ALL": fmean(fmean(it[place] for it in page["samples"]) for page in found.values())}
                for place, metric in enumerate(metrics if found else [], 4)
            },
        }
    write_json(folder / f"{PREFIX}metric_result.json", made)


def test_the_pages_come_to_the_official_leaderboard(raw):
    rows = read_output(raw, pages_of("real.json"), cdm=True)
    assert leaderboard(rows) == pytest.approx(official_leaderboard(), abs=1e-9)
    assert not any(row["notes"] for row in rows)


def test_every_reference_case_passes_the_checks_and_gives_its_figures(tmp_path):
    files = sorted((DATA / "expected").glob("*.json"))
    assert len(files) > 15
    for file in files:
        case = read_json(file)
        pages = pages_of({"model_demo": "real.json", "wide_olmocr2": "wide.json"}.get(file.stem, "core.json"))
        write_case(folder := tmp_path / file.stem, case, [page.image for page in pages], case["aggregates"])
        rows = read_output(folder, pages, cdm=case["summary"].get("display_formula_CDM") is not None)
        figures = leaderboard(rows)
        assert figures == pytest.approx({name: case["summary"].get(name) for name in figures}), file.stem
        fallen = {page.image for page, row in zip(pages, rows, strict=True) if row["notes"]}
        assert fallen == {image for listed in case["fallback_pages"].values() for image in listed}


@pytest.mark.parametrize("size", [1, 3, 7])
def test_merged_batches_give_the_unbatched_figures(tmp_path, monkeypatch, size):
    case, sizes = read_json(DATA / "expected/model_demo.json"), []

    def replay(self, pages):
        sizes.append(len(pages))
        write_case(folder := tmp_path / str(len(sizes)), case, [page.image for page in pages])
        return read_output(folder, pages, cdm=True)

    monkeypatch.setattr("ocrlab.evaluator.figures.BATCH_SIZE", size)
    monkeypatch.setattr(Evaluator, "check", lambda self: None)
    monkeypatch.setattr(Evaluator, "score", replay)
    rows = evaluate_pages(Evaluator("image", True, 1), pages_of("real.json"), "test")
    assert (max(sizes), sum(sizes)) == (size, 10)
    assert leaderboard(rows) == pytest.approx(official_leaderboard(), abs=1e-9)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("metric_result", lambda it: it["match_debug"].update(page_count=9), "scored 9 pages of 10"),
        ("metric_result", lambda it: it.pop("table"), "damaged"),
        ("text_block_per_page_edit", lambda it: it.popitem(), "text_edit comes to"),
        ("text_block_per_page_edit", lambda it: it.update({"other.jpg": 0}), "other.jpg"),
        ("table_result", lambda it: it.pop(0), "teds comes to"),
    ],
)
def test_results_that_lack_a_page_or_disagree_are_refused(raw, name, change, message):
    edit(raw, name, change)
    with pytest.raises(NoResultError, match=message):
        read_output(raw, pages_of("real.json"), cdm=True)


def test_a_time_out_is_noted_on_its_page(raw):
    pages = pages_of("real.json")
    case = {"img_id": pages[1].image}
    edit(raw, "metric_result", lambda it: it["table"]["metric_debug"]["TEDS"]["timeout_cases"].append(case))
    assert [row["notes"] for row in read_output(raw, pages, cdm=True)] == [[], ["teds_timeout"], *[[]] * 8]


def test_the_kept_files_are_the_ones_that_it_wrote(raw):
    pages = pages_of("real.json")
    rows = read_output(raw, pages, cdm=True)
    kept = gather_files({page.image: row["files"] for page, row in zip(pages, rows, strict=True)})
    lists = {name: json.loads(gzip.decompress(b64decode(it))) for name, it in kept.samples.items()}
    assert kept.containers[0].files | lists == {
        file.name.removeprefix(PREFIX): read_json(file) if file.suffix == ".json" else file.read_text("utf-8")
        for file in (DATA / "official_raw").iterdir()
    }
