"""The `pages` task: a whole page as Markdown, scored as OmniDocBench does."""

import sys
from collections import Counter
from collections.abc import Sequence
from functools import cache
from statistics import fmean
from typing import Any

from ocrlab.records import Notice, Sample
from ocrlab.scoring.flags import loops
from ocrlab.scoring.metric import Metric, Rows, Term, mean
from ocrlab.scoring.text import score_text
from ocrlab.tasks.base import ScoreSettings, Task

# Each term is a mean over the pages that have such an element, so this is no mean of the pages' own Overall.
OVERALL = Metric(
    "overall",
    (Term("text_edit", weight=-100 / 3), Term("teds", weight=100 / 3), Term("cdm", weight=100 / 3)),
    offset=100 / 3,
    scale=1,
)
_FLAT_METRICS = ("em", "cm", "anls", "f1")


def _score(
    samples: Sequence[Sample], predictions: Sequence[str], settings: ScoreSettings
) -> list[dict[str, Any]]:
    from ocrlab.scoring.pages.batch import score_pages

    if not (tex := _tex(settings)):
        _say_why_no_cdm(settings.cdm)
    rows = score_pages([sample.annotation for sample in samples], predictions, tex, settings.cache)
    return [
        {"overall": OVERALL.value([row]), **row, **_unofficial(sample.text, prediction, settings.scorer)}
        for sample, prediction, row in zip(samples, predictions, rows, strict=True)
    ]


@cache  # once, however many models are scored
def _say_why_no_cdm(wanted: bool) -> None:
    missing = "they need TeX Live, which is missing (see docs/cdm.md)"
    switched_off = "CDM is switched off, by `cdm: false` or --no-cdm"
    print(f"cdm and overall are not computed: {missing if wanted else switched_off}.", file=sys.stderr)


def _tex(settings: ScoreSettings) -> str | None:
    if not settings.cdm:
        return None
    from ocrlab.scoring.pages.cdm import tex_version

    return tex_version()


def _unofficial(flat_page: str, prediction: str, scorer: str) -> dict[str, float]:
    scores = score_text(flat_page, prediction, scorer)
    looped = loops(prediction) and not loops(flat_page)
    return {"looped": float(looped), **{f"unofficial_{name}": scores[name] for name in _FLAT_METRICS}}


def _details(rows: Rows) -> dict[str, Any]:
    # Only a server can tell that an answer was cut off, so answers from files have no such rate.
    truncated = [row["truncated"] for row in rows if row.get("truncated") is not None]
    return {"truncation_rate": fmean(truncated) if truncated else None} | {
        f"pages_with_{note}": count for note, count in _note_counts(rows)
    }


def _notices(rows: Rows) -> list[Notice]:
    return [Notice(note, {"count": count}) for note, count in _note_counts(rows)]


def _note_counts(rows: Rows) -> list[tuple[str, int]]:
    return sorted(Counter(note for row in rows for note in row["notes"].split()).items())


def _problems(samples: Sequence[Sample]) -> list[str]:
    if all("page" in sample.annotation for sample in samples):
        return []
    return ["the pages task needs labels in OmniDocBench's JSON format; for plain text, use the text task"]


TASK = Task(
    _score,
    headline=(
        OVERALL,
        mean("text_edit", higher_is_better=False),
        mean("teds"),
        mean("cdm"),
        mean("order_edit", higher_is_better=False),
    ),
    other=(
        mean("teds_s"),
        mean("formula_edit", higher_is_better=False),
        mean("table_edit", higher_is_better=False),
        mean("surplus_share", higher_is_better=False),
        Metric("loop_rate", (Term("looped"),), higher_is_better=False, proportion=True),
        *(mean(f"unofficial_{name}", proportion=name in ("em", "cm")) for name in _FLAT_METRICS),
    ),
    details=_details,
    notices=_notices,
    problems=_problems,
    environment=lambda settings: _tex(settings) or "",
    postprocess="raw",
    expected_flags=frozenset({"markup"}),
    timeout=1800,
    back_off=(5, 20),
)
