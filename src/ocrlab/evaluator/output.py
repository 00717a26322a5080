"""The evaluator's result files, as a row per page. Its exit status proves nothing, so all is checked here."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from math import isclose, isnan
from pathlib import Path
from statistics import fmean
from typing import Any

from ocrlab._util.files import Row, read_json
from ocrlab.evaluator.page import FIGURES, NoResultError, Page
from ocrlab.scoring.metric import mean
from ocrlab.scoring.pages.truth import read_truth

_PREFIX = "predictions_quick_match_"
_EDITS = {
    "text_edit": "text_block",
    "order_edit": "reading_order",
    "formula_edit": "display_formula",
    "table_edit": "table",
}
_SAMPLE_MEANS = {
    "teds": ("table", "TEDS"),
    "teds_s": ("table", "TEDS_structure_only"),
    "cdm": ("display_formula", "CDM"),
}


def read_output(folder: Path, pages: Sequence[Page], cdm: bool) -> list[Row]:
    """The pages' figures and `notes`. Their means are the leaderboard's figures, in any batching."""
    try:
        return _read(folder, pages, cdm)
    except FileNotFoundError as error:
        raise NoResultError(f"it wrote no {Path(error.filename).name.removeprefix(_PREFIX)}") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise NoResultError(f"its result files are damaged: {error!r:.100}") from error


def _read(folder: Path, pages: Sequence[Page], cdm: bool) -> list[Row]:
    @cache
    def file(name: str) -> Any:
        return read_json(folder / f"{_PREFIX}{name}.json")

    totals = file("metric_result")
    if (count := totals["match_debug"]["page_count"]) != len(pages):
        raise NoResultError(f"it scored {count} pages of {len(pages)}")
    rows: dict[str, Row] = {page.image: dict.fromkeys(FIGURES) | {"notes": []} for page in pages}
    for name, element in _EDITS.items():
        # For an element with no sample the mean is the string "NaN", and there is no file.
        total = _number(totals[element]["all"]["Edit_dist"]["ALL_page_avg"])
        for image, value in file(f"{element}_per_page_edit").items() if total is not None else ():
            rows[image][name] = _number(value)
        _check_mean(name, rows, total)
    truths = {page.image: read_truth(page.record) for page in pages}
    having = {
        "table": [image for image, truth in truths.items() if truth.tables],
        "display_formula": [image for image, truth in truths.items() if truth.formulas and cdm],
    }
    for name, (element, metric) in _SAMPLE_MEANS.items():
        if having[element]:
            scores = _by_page(file(f"{element}_result"), metric)
            for image in having[element]:
                rows[image][name] = fmean(scores[image] or [0])
            _check_mean(name, rows, totals[element]["page"].get(metric, {}).get("ALL", 0))
    _add_notes(rows, totals)
    return list(rows.values())


def _number(value: float | str) -> float | None:
    return None if isnan(number := float(value)) else number


def _by_page(samples: list[Row], metric: str) -> dict[str, list[float]]:
    scores = defaultdict(list)
    for sample in samples:
        scores[sample["image_name"]].append(sample["metric"][metric])
    return scores


def _check_mean(name: str, rows: dict[str, Row], total: float | None) -> None:
    merged = mean(name).value(list(rows.values()))
    if merged != total and (merged is None or total is None or not isclose(merged, total, abs_tol=1e-6)):
        raise NoResultError(f"its pages' {name} comes to {merged}, but its total is {total}")


def _add_notes(rows: dict[str, Row], totals: Row) -> None:
    fallbacks = totals["match_debug"]["text_match_fallback_pages"].values()
    cases = [("fallback_matcher", case) for listed in fallbacks for case in listed]
    for element, metric in (("table", "TEDS"), ("display_formula", "CDM")):
        debug = totals[element].get("metric_debug", {}).get(metric, {})
        for kind in ("timeout", "error", "exception"):
            note = f"{metric.lower()}_{'timeout' if kind == 'timeout' else 'error'}"
            cases += [(note, case) for case in debug.get(f"{kind}_cases", [])]
    for note, case in cases:
        # The shape of a case is not documented. One that names no page is put down to the whole batch.
        text = json.dumps(case)
        for image in [image for image in rows if json.dumps(image)[:-1] in text] or rows:
            rows[image]["notes"] = sorted({*rows[image]["notes"], note})
