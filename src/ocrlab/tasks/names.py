"""The `names` task scores whole documents by their fields as well as their characters."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ocrlab import workspace
from ocrlab._util.files import Row
from ocrlab._util.hashing import hash_json
from ocrlab.data.field_tables import field_kinds
from ocrlab.data.formats.base import LabelFormat
from ocrlab.errors import UserError
from ocrlab.records import Notice, Sample
from ocrlab.scoring.explain import KINDS, count_kinds
from ocrlab.scoring.metric import Metric, Rows, Term, mean
from ocrlab.scoring.names.fields import PERSON, Reading, Verdict, read_fields, read_kind, readings_of
from ocrlab.scoring.names.overrules import overrule, read_overrules
from ocrlab.scoring.text import CER_MEAN
from ocrlab.tasks.base import Chart, Defaults, Doubt, ScoreSettings, Task, View

LABELS = LabelFormat(columns=("name_gt",), json_columns=("fields", "name_span"))

# Not computed, rather than 0, if every answer is JSON without a transcription.
CER = Metric("cer", (Term("char_edits", "chars"),), higher_is_better=False)
NRR = mean("nrr", higher_is_better=False, proportion=True)
NRR_UNSURE = mean("nrr_unsure", higher_is_better=False, proportion=True)
CER_UNORDERED = Metric("cer_unordered", (Term("unordered_edits", "chars"),), higher_is_better=False)
SILENT_NRR = mean("silent_nrr", higher_is_better=False, proportion=True)
FIELD_ACCURACY = Metric("field_accuracy", (Term("fields_right", "field_count"),))


OVERRULES = "overrules.txt"
_NO_CHARACTERS = dict.fromkeys(("cer", "char_edits", "chars", "unordered_edits"))
_ACCURACY = re.compile(r"accuracy_(kind|field)_(.+)", re.DOTALL)


@dataclass(frozen=True)
class NameSettings(ScoreSettings):
    overrules: str = OVERRULES  # the file of a person's verdicts; under this name it need not exist

    def conditions(self) -> dict[str, Any]:
        """Returns what the files say, and not their names."""
        read = {"overrules": self.overruled, "captions": self.forms}
        return self.scorer_conditions() | {name: hash_json(it)[:12] for name, it in read.items() if it}

    @cached_property
    def overruled(self) -> dict[str, Verdict]:
        path = workspace.locate(str(self.overrules))
        if self.overrules == OVERRULES and not path.exists():
            return {}
        try:
            return dict(read_overrules(path.read_text(encoding="utf-8-sig")))
        except (UserError, OSError, UnicodeError) as error:
            raise UserError(f"{path}: {error}") from error

    @cached_property
    def forms(self) -> list[Any]:
        """Returns the captions of each form of the template."""
        if not self.template:
            return []
        from ocrlab.tasks.template import captions_of, read_template

        return list(map(captions_of, read_template(workspace.locate(self.template))))


def _score(samples: Sequence[Sample], predictions: Sequence[str], settings: ScoreSettings) -> list[Row]:
    from ocrlab.scoring.names.document import count_characters, count_verdicts, read_document

    if not isinstance(settings, NameSettings):
        settings = NameSettings(settings.scorer)
    rows, transcriptions = [], []
    for sample, prediction in zip(samples, predictions, strict=True):
        fields = read_fields(sample.text, sample.annotation)
        readings, text = read_document(sample.text, fields, prediction, settings.scorer, settings.forms)
        overrule(readings, sample.id, prediction, settings.overruled)
        rows.append(count_verdicts(readings) | {"fields": json.dumps(readings, ensure_ascii=False)})
        transcriptions.append(text)
    # Every answer counts in CER or none does, since those that lack a transcription may be the worst.
    has_json = None in transcriptions
    is_transcribed = not has_json or any(text and text.strip() for text in transcriptions)
    has_text = any(sample.text.strip() for sample in samples)
    for sample, row, text in zip(samples, rows, transcriptions, strict=True):
        is_values_only = not has_text or (not sample.text.strip() and row["field_count"])
        counts = is_transcribed and not is_values_only
        row |= count_characters(sample.text, text or "", settings.scorer) if counts else _NO_CHARACTERS
        if has_json and has_text:
            row["json_without_text"] = text is None
    return rows


def _details(rows: Rows) -> dict[str, Any]:
    readings = [reading for row in rows for reading in readings_of(row)]
    right = defaultdict(list)
    for reading in readings:
        right[f"accuracy_kind_{reading['kind']}"].append(reading["verdict"] == "right")
    for reading in readings:
        right[f"accuracy_field_{reading['name']}"].append(reading["verdict"] == "right")
    names = [reading for reading in readings if reading["kind"] == PERSON]
    untranscribed = sum(bool(row.get("json_without_text")) for row in rows)
    return {
        "names": len(names),
        "unsure_names": _count_unsure(names),
        "unsure_fields": _count_unsure(readings),
        **count_kinds(reading["error"] for reading in names),
        **{name: sum(values) / len(values) for name, values in right.items()},
        **({"json_without_text": untranscribed} if untranscribed else {}),
    }


def _count_unsure(readings: Iterable[Reading]) -> int:
    return sum(reading["verdict"] == "unsure" for reading in readings)


def _notices(rows: Rows) -> list[Notice]:
    readings = [reading for row in rows for reading in readings_of(row)]
    hows, notices = Counter(reading["how"] for reading in readings), []
    if unsure := _count_unsure(readings):
        names = _count_unsure(reading for reading in readings if reading["kind"] == PERSON)
        notices.append(Notice("unsure_fields", {"count": unsure, "people": names}))
    if present := sum(map(_is_only_present, readings)):
        notices.append(Notice("only_present", {"count": present}))
    if hows["overruled"]:
        notices.append(Notice("overruled", {"count": hows["overruled"]}))
    return notices


def _is_only_present(reading: Reading) -> bool:
    return reading["how"] == "present" and reading["verdict"] == "right"


def _detail_metric(name: str) -> Metric | None:
    """Defines an accuracy of some fields, or the share of the names that have one kind of error."""
    is_error = name.startswith("errors_") and name.removeprefix("errors_") in KINDS
    if is_error or _ACCURACY.fullmatch(name):
        return Metric(name, (Term("counted", "out_of"),), higher_is_better=not is_error)
    return None


def _doubt(metric: Metric, rows: Rows) -> Doubt:
    if metric in (CER, CER_MEAN, CER_UNORDERED, NRR_UNSURE):
        return Doubt(rows, rows)
    concerned = [[it for it in readings_of(row) if _concerns(metric, it)] for row in rows]
    readings = [reading for some in concerned for reading in some]
    at_best, at_worst = (
        [{**row, **_recount(metric, some, unsure_as)} for row, some in zip(rows, concerned, strict=True)]
        for unsure_as in ("right", "wrong")
    )
    caveat = "swapped values would go unseen" if any(map(_is_only_present, readings)) else None
    return Doubt(at_best, at_worst, _count_unsure(readings), caveat)


def _concerns(metric: Metric, reading: Reading) -> bool:
    if named := _ACCURACY.fullmatch(metric.name):
        return named[2] == (reading["kind"] if named[1] == "kind" else reading["name"])
    return metric == FIELD_ACCURACY or reading["kind"] == PERSON


def _recount(metric: Metric, readings: list[Reading], unsure_as: str) -> Row:
    """Counts one row for a metric. An unsure field that is taken as wrong may have any kind of error."""
    errors = [it["error"] for it in readings if it["verdict"] == "wrong"]
    doubted = _count_unsure(readings) if unsure_as == "wrong" else 0
    if metric.higher_is_better:
        count = len(readings) - len(errors) - doubted
    elif metric.proportion:
        count = int(bool(doubted) or any(metric == NRR or error != "unreadable" for error in errors))
    else:
        count = doubted + errors.count(metric.name.removeprefix("errors_"))
    return {metric.terms[0].numerator: count if readings else None, "out_of": len(readings)}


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
    if row["cer"] is None and fields is not None:
        return float(fields)
    return float(max(1 - (row["cer"] or 0), 0) + (1 if fields is None else fields)) / 2


def _has_every_field(row: Row) -> bool:
    return bool(row["fields_right"] == row["field_count"])


TASK = Task(
    name="names",
    reads="fields",
    version=2,
    score=_score,
    headline=(CER, NRR, FIELD_ACCURACY),
    other=(NRR_UNSURE, SILENT_NRR, CER_MEAN, CER_UNORDERED),
    settings=NameSettings,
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
        metric_titles={
            "nrr_unsure": ("NRR, unsure", "NRR 未確定"),
            "cer_unordered": ("CER without order", "不計順序的 CER"),
        },
        metric_meanings={
            "nrr_unsure": (
                "The share of documents with an unsure name and no wrong one.",
                "有未確定的姓名、但沒有錯誤姓名的文件比例。",
            ),
            "cer_unordered": (
                "CER that ignores order, white space and width.",
                "不計順序、空白與全半形的 CER。",
            ),
        },
        notices={
            "unsure_fields": (
                "Unsure fields, which count neither as right nor as wrong: {count:,} (names: {people:,}).",
                "有 {count:,} 個欄位無法確定，不計為正確，也不計為錯誤；其中 {people:,} 個是姓名。",
            ),
            "only_present": (
                "Fields that count as right because the value is somewhere on the page: {count:,}."
                " With no text in the labels and no caption in a template, swapped values go unseen.",
                "有 {count:,} 個欄位只因其值出現在頁面上而計為正確。"
                "標註沒有全文、範本也沒有欄名時，無法察覺對調的值。",
            ),
            "overruled": ("Verdicts that a person overruled: {count:,}.", "有 {count:,} 個判定經人工改判。"),
        },
    ),
    details=_details,
    detail_metric=_detail_metric,
    doubt=_doubt,
    notices=_notices,
    problems=_problems,
    expected_flags=frozenset({"markup"}),
    timeout=600,
)
