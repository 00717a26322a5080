"""A model's official figures, beside ours. `results.load_result` reads what this makes."""

from collections import Counter

from ocrlab import workspace
from ocrlab._util.files import Row, read_table
from ocrlab.data.selection import read_selection
from ocrlab.evaluator.batches import evaluate_pages
from ocrlab.evaluator.page import FIGURES, Page
from ocrlab.evaluator.run import Evaluator
from ocrlab.records import Manifest, Notice, scoring_hash
from ocrlab.tasks.pages import OVERALL, TASK

_NOTICES = {
    "stalled": Notice("official_stalled"),
    "crashed": Notice("official_crashed"),
    "fallback_matcher": Notice("official_fallback"),
    "teds_timeout": Notice("official_timeout", {"metric": "TEDS"}),
    "teds_error": Notice("official_error", {"metric": "TEDS"}),
    "cdm_timeout": Notice("official_timeout", {"metric": "CDM"}),
    "cdm_error": Notice("official_error", {"metric": "CDM"}),
    "left_out": Notice("official_left_out"),
}


def official_figures(evaluator: Evaluator, benchmark: str, models: list[str]) -> dict[str, Row]:
    samples = read_selection(workspace.samples_file(benchmark)).samples
    figures = {}
    for model in models:
        ours, about = read_table(workspace.scores_file(benchmark, model), ["image", "prediction", *FIGURES])
        pages = [
            Page(sample.annotation["page"], row["prediction"])
            for sample, row in zip(samples, ours, strict=True)
        ]
        theirs = evaluate_pages(evaluator, pages, f"evaluate {model}")
        figures[model] = _beside_ours(evaluator.image, list(map(_page_row, theirs, ours)), about)
        for notice in _notices(figures[model]["pages"]):
            print(f"{model} on {benchmark}: {notice.text()}")
    return figures


def _page_row(theirs: Row, ours: Row) -> Row:
    left_out = any(theirs[name] is None and ours[name] is not None for name in FIGURES)
    notes = theirs["notes"] + ["left_out"] * left_out
    return {"image": ours["image"], "overall": OVERALL.value([theirs]), **theirs, "notes": notes}


def _beside_ours(image: str, rows: list[Row], about: Row) -> Row:
    metrics = [metric for metric in TASK.headline + TASK.other if metric.name in ("overall", *FIGURES)]
    summary = {metric.name: metric.value(rows) for metric in metrics}
    ours = {name: about["summary"][name] for name in summary}
    manifest = Manifest.from_json(about["manifest"])
    return {
        "image": image,
        "summary": summary,
        "ours": ours,
        "difference": {
            name: None if value is None or ours[name] is None else ours[name] - value
            for name, value in summary.items()
        },
        "manifest": manifest.with_conditions(evaluator=image).with_notices(_notices(rows)).to_json(),
        "scoring": scoring_hash(manifest, about["summary"]),
        "pages": rows,
    }


def _notices(rows: list[Row]) -> list[Notice]:
    counts = Counter(_NOTICES[note] for row in rows for note in row["notes"])
    return [Notice(notice.code, notice.values | {"count": count}) for notice, count in counts.items()]
