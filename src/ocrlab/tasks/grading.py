"""Answers to per-sample rows. The pipeline's stages and `ocrlab score` share this."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ocrlab._util.files import Row
from ocrlab.records import Sample
from ocrlab.scoring.metric import Rows
from ocrlab.scoring.prediction import predict
from ocrlab.tasks import ScoreSettings, Task


def predict_all(
    task: Task, samples: Sequence[Sample], answers: Sequence[str], profile: str, prompt: str | None = None
) -> list[Row]:
    rows = []
    for sample, answer in zip(samples, answers, strict=True):
        row = {"image": sample.id, **predict(answer, sample.text, profile, prompt)}
        row["flags"] = [flag for flag in row["flags"] if flag not in task.expected_flags]
        rows.append(row)
    return rows


def score_all(task: Task, samples: Sequence[Sample], predicted: Rows, settings: ScoreSettings) -> list[Row]:
    scores = task.score(samples, [row["prediction"] for row in predicted], settings)
    encode = json.JSONEncoder(ensure_ascii=False).encode
    return [
        {"image": sample.id, "label": sample.text, **row, **score, "attributes": encode(sample.attributes)}
        for sample, row, score in zip(samples, predicted, scores, strict=True)
    ]


def summarise(task: Task, rows: Rows) -> dict[str, Any]:
    """One flat mapping: the task's figures, and how many answers carry each flag."""
    flags = Counter(flag for row in rows for flag in row["flags"])
    return task.summarise(rows) | {f"flagged_{flag}": count for flag, count in sorted(flags.items())}
