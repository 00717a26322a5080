"""The `names` task scores whole documents by their fields as well as their characters."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ocrlab._util.files import Row
from ocrlab.data.field_tables import field_kinds
from ocrlab.data.formats.base import LabelFormat
from ocrlab.errors import UserError
from ocrlab.records import Sample
from ocrlab.scoring.explain import count_kinds
from ocrlab.scoring.metric import Metric, Rows, Term, mean
from ocrlab.scoring.names.fields import PERSON, clean, read_fields, read_kind
from ocrlab.scoring.scorers import SCORERS
from ocrlab.scoring.text import CER_MEAN, character_errors
from ocrlab.tasks.base import Chart, Defaults, ScoreSettings, Task, View

LABELS = LabelFormat(columns=("name_gt",), json_columns=("fields", "name_span"))

# Not computed, rather than 0, if every answer is JSON without a transcription.
CER = Metric("cer", (Term("char_edits", "chars"),), higher_is_better=False)
NRR = mean("nrr", higher_is_better=False, proportion=True)
SILENT_NRR = mean("silent_nrr", higher_is_better=False, proportion=True)
FIELD_ACCURACY = Metric("field_accuracy", (Term("fields_right", "field_count"),))


def _score(
    samples: Sequence[Sample], predictions: Sequence[str], settings: ScoreSettings
) -> list[dict[str, Any]]:
    from ocrlab.scoring.names.document import score_document

    encode = json.JSONEncoder(ensure_ascii=False).encode
    rows = []
    for sample, prediction in zip(samples, predictions, strict=True):
        fields = read_fields(sample.text, sample.annotation)
        row = score_document(sample.text, fields, prediction, settings.scorer)
        rows.append(row | {"fields": encode(row["fields"])})
    return _with_one_rule_for_cer(samples, predictions, rows, settings.scorer)


def _with_one_rule_for_cer(
    samples: Sequence[Sample], predictions: Sequence[str], rows: list[Row], scorer: str
) -> list[Row]:
    """Counts every answer in CER or none, since the answers that lack a transcription may be the worst."""
    if all(row["chars"] is not None for row in rows):
        return rows
    is_transcribed = any(
        row["chars"] is not None and answer.strip() for row, answer in zip(rows, predictions, strict=True)
    )
    for sample, row in zip(samples, rows, strict=True):
        row["json_without_text"] = row["chars"] is None
        nothing_read = character_errors(SCORERS[scorer].normalise(clean(sample.text)), "")
        if not is_transcribed:
            row |= dict.fromkeys(nothing_read)
        elif row["chars"] is None:
            row |= nothing_read
    return rows


def _details(rows: Rows) -> dict[str, Any]:
    readings = [reading for row in rows for reading in json.loads(row["fields"])]
    right = defaultdict(list)
    for key, prefix in (("kind", "accuracy_kind"), ("name", "accuracy_field")):
        for reading in readings:
            right[f"{prefix}_{reading[key]}"].append(reading["error"] is None)
    errors = [reading["error"] for reading in readings if reading["kind"] == PERSON]
    untranscribed = sum(row.get("json_without_text", False) for row in rows)
    return {
        "names": len(errors),
        **count_kinds(errors),
        **{name: sum(values) / len(values) for name, values in right.items()},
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


def _entry_for(samples: Sequence[Sample]) -> dict[str, Any]:
    """Gives a new entry limits to start from. Labels of values alone ask for JSON, which shows a swap."""
    kinds = field_kinds(samples)
    has_names = any(read_kind(*it) == PERSON for it in kinds.items()) or not kinds
    entry: dict[str, Any] = {"thresholds": {"field_accuracy": "95%"} | ({"nrr": "5%"} if has_names else {})}
    if kinds and not any(sample.text for sample in samples):
        names = "、".join(json.dumps(name, ensure_ascii=False) for name in kinds)
        entry["prompt"] = (
            f"請從這一頁文件找出下列欄位，以一個 JSON 物件輸出：{names}。"
            "每個值都照文件上的寫法抄錄，不要改寫或翻譯；這一頁沒有的欄位，請給空字串。只輸出 JSON。"
        )
        entry["json_schema"] = {
            "type": "object",
            "properties": {name: {"type": "string"} for name in kinds},
            "required": list(kinds),
            "additionalProperties": False,
        }
    return entry


def _merit(row: Row) -> float:
    fields = row["field_accuracy"]
    return float(max(1 - (row["cer"] or 0), 0) + (1 if fields is None else fields)) / 2


def _has_every_field(row: Row) -> bool:
    return bool(row["fields_right"] == row["field_count"])


TASK = Task(
    name="names",
    reads="fields",
    version=2,
    score=_score,
    headline=(CER, NRR, FIELD_ACCURACY),
    other=(SILENT_NRR, CER_MEAN),
    labels=replace(LABELS, takes_fields=True),
    stages=frozenset({"guard"}),
    defaults=Defaults(layout="page", for_labels=_entry_for),
    view=View(
        charts=(
            Chart("cer_against_nrr"),
            Chart("error_kinds", unit=("Wrong names", "錯誤姓名數")),
        ),
        merit=_merit,
        right=_has_every_field,
        right_means=("Right means that every field is exact.", "「正確」指所有欄位都完全相符。"),
        display="fields",
        stressed=("nrr",),
    ),
    details=_details,
    problems=_problems,
    expected_flags=frozenset({"markup"}),
    timeout=600,
)
