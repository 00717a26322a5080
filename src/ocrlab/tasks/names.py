"""The `names` task: whole documents, scored by their fields as well as their characters."""

import json
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from ocrlab.errors import UserError
from ocrlab.records import Sample
from ocrlab.scoring.explain import count_kinds
from ocrlab.scoring.metric import Rows
from ocrlab.scoring.names.document import CER, FIELD_ACCURACY, NRR, SILENT_NRR, score_document
from ocrlab.scoring.names.fields import PERSON, read_fields
from ocrlab.scoring.text import CER_MEAN
from ocrlab.tasks.base import ScoreSettings, Task


def _score(
    samples: Sequence[Sample], predictions: Sequence[str], settings: ScoreSettings
) -> list[dict[str, Any]]:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    rows = []
    for sample, prediction in zip(samples, predictions, strict=True):
        fields = read_fields(sample.text, sample.annotation)
        row = score_document(sample.text, fields, prediction, settings.scorer)
        rows.append(row | {"fields": encode(row["fields"])})
    return rows


def _details(rows: Rows) -> dict[str, Any]:
    readings = [reading for row in rows for reading in json.loads(row["fields"])]
    right = defaultdict(list)
    for key, prefix in (("kind", "accuracy_kind"), ("name", "accuracy_field")):
        for reading in readings:
            right[f"{prefix}_{reading[key]}"].append(reading["error"] is None)
    errors = [reading["error"] for reading in readings if reading["kind"] == PERSON]
    untranscribed = sum(row["chars"] is None for row in rows)
    return {
        "names": len(errors),
        **count_kinds(errors),
        **{name: fmean(values) for name, values in right.items()},
        **({"json_without_text": untranscribed} if untranscribed else {}),
    }


def _problems(samples: Sequence[Sample]) -> list[str]:
    problems, count = [], 0
    for sample in samples:
        try:
            count += len(read_fields(sample.text, sample.annotation))
        except UserError as error:
            problems.append(f"{sample.id}: {error}")
    if not problems and not count:
        return [
            "no sample has `fields` or `name_gt`, which the names task needs. For text alone, use `text`."
        ]
    return problems


TASK = Task(
    _score,
    headline=(CER, NRR, FIELD_ACCURACY),
    other=(SILENT_NRR, CER_MEAN),
    details=_details,
    problems=_problems,
    expected_flags=frozenset({"markup"}),
    timeout=600,
)
