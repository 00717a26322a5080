"""The `text` task scores a word or a line per image."""

from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

from ocrlab._util.files import Row
from ocrlab.records import Sample
from ocrlab.scoring.explain import count_kinds, explain
from ocrlab.scoring.metric import Rows
from ocrlab.scoring.scorers import SCORERS
from ocrlab.scoring.text import ANLS, CER, CER_MEAN, CM, EM, F1, SIMILARITY, WER, score_text, word_errors
from ocrlab.tasks.base import Chart, Defaults, ScoreSettings, Task, View
from ocrlab.tasks.names import LABELS
from ocrlab.tasks.omnidocbench import OmniDocBench


def _score(
    samples: Sequence[Sample], predictions: Sequence[str], settings: ScoreSettings
) -> list[dict[str, Any]]:
    labels = [sample.text for sample in samples]
    words = word_errors(labels, predictions, settings.scorer)
    forms = SCORERS[settings.scorer].forms
    rows = []
    for label, prediction, word_counts in zip(labels, predictions, words, strict=True):
        scores = score_text(label, prediction, settings.scorer)
        kind = None if scores["em"] else explain(*forms(label, prediction))
        rows.append({**scores, **word_counts, "error_kind": kind})
    return rows


def _details(rows: Rows) -> dict[str, Any]:
    return count_kinds(row["error_kind"] for row in rows)


def _is_exact(row: Row) -> bool:
    return bool(row["em"] == 1)


TASK = Task(
    name="text",
    score=_score,
    headline=(EM, CM, ANLS, F1, CER),
    other=(SIMILARITY, CER_MEAN, WER),
    # It takes the labels of the names and pages tasks too, and scores their text alone.
    labels=replace(LABELS, own=OmniDocBench()),
    defaults=Defaults(
        prompt="請辨識圖片中的文字。只輸出辨識出的文字，不要有任何其他贅字、標點、說明或格式。",
        options={"temperature": 0, "num_predict": 80},
    ),
    view=View(
        charts=(Chart("error_kinds"),),
        merit=itemgetter("similarity"),
        right=_is_exact,
        right_means=("Right means an exact match.", "「正確」指完全相符。"),
    ),
    details=_details,
)
