"""A model's official figures, beside ours. `results.load_result` reads what this makes."""

from collections import defaultdict

from ocrlab import workspace
from ocrlab._util.files import Row, read_table
from ocrlab.data.selection import read_selection
from ocrlab.evaluator.batches import evaluate_pages
from ocrlab.evaluator.page import FIGURES, Page
from ocrlab.evaluator.run import Evaluator
from ocrlab.pipeline.results import scoring_hash, with_conditions
from ocrlab.tasks.pages import OVERALL, TASK

_MEANINGS = {
    "stalled": "Pages that stalled the official evaluator, and count as unanswered",
    "crashed": "Pages on which the official evaluator gave no result, and that count as unanswered",
    "fallback_matcher": "Pages that the official evaluator matched with its fallback, after a time-out",
    "teds_timeout": "Pages where the official TEDS timed out",
    "teds_error": "Pages where the official TEDS failed",
    "cdm_timeout": "Pages where the official CDM timed out",
    "cdm_error": "Pages where the official CDM failed",
    "left_out": "Pages that our scorer counts in a mean and the official evaluator does not",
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
        for sentence in _exceptions(figures[model]["pages"]):
            print(f"{model} on {benchmark}: {sentence}")
    return figures


def _page_row(theirs: Row, ours: Row) -> Row:
    left_out = any(theirs[name] is None and ours[name] is not None for name in FIGURES)
    notes = theirs["notes"] + ["left_out"] * left_out
    return {"image": ours["image"], "overall": OVERALL.value([theirs]), **theirs, "notes": notes}


def _beside_ours(image: str, rows: list[Row], about: Row) -> Row:
    metrics = [metric for metric in TASK.headline + TASK.other if metric.name in ("overall", *FIGURES)]
    summary = {metric.name: metric.value(rows) for metric in metrics}
    ours = {name: about["summary"][name] for name in summary}
    manifest = with_conditions(about["manifest"], evaluator=image)
    return {
        "image": image,
        "summary": summary,
        "ours": ours,
        "difference": {
            name: None if value is None or ours[name] is None else ours[name] - value
            for name, value in summary.items()
        },
        "manifest": manifest | {"exceptions": manifest["exceptions"] + _exceptions(rows)},
        "scoring": scoring_hash(about["manifest"], about["summary"]),
        "pages": rows,
    }


def _exceptions(rows: list[Row]) -> list[str]:
    noted = defaultdict(list)
    for row in rows:
        for note in row["notes"]:
            noted[note].append(row["image"])
    return [f"{_MEANINGS[note]}: {len(images):,}." for note, images in noted.items()]
