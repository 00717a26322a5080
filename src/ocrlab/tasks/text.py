"""The `text` task: a word or a line per image."""

from collections.abc import Sequence
from typing import Any

from ocrlab.records import Sample
from ocrlab.scoring.explain import count_kinds, explain
from ocrlab.scoring.scorers import SCORERS
from ocrlab.scoring.text import ANLS, CER, CER_MEAN, CM, EM, F1, SIMILARITY, WER, score_text, word_errors
from ocrlab.tasks.base import ScoreSettings, Task


def _score(
    samples: Sequence[Sample], predictions: Sequence[str], settings: ScoreSettings
) -> list[dict[str, Any]]:
    labels = [sample.text for sample in samples]
    words = word_errors(labels, predictions, settings.scorer)
    normalise = SCORERS[settings.scorer].normalise
    rows = []
    for label, prediction, word_counts in zip(labels, predictions, words, strict=True):
        scores = score_text(label, prediction, settings.scorer)
        kind = None if scores["em"] else explain(normalise(label), normalise(prediction))
        rows.append({**scores, **word_counts, "error_kind": kind})
    return rows


TASK = Task(
    _score,
    headline=(EM, CM, ANLS, F1, CER),
    other=(SIMILARITY, CER_MEAN, WER),
    details=lambda rows: count_kinds(row["error_kind"] for row in rows),
)
