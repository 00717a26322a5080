"""Scores for one document."""

from collections.abc import Callable, Sequence
from typing import Any

from ocrlab.scoring.clean.marks import after_reasoning
from ocrlab.scoring.explain import explain
from ocrlab.scoring.names.fields import PERSON, Field, Reading, clean
from ocrlab.scoring.names.json_answer import JsonAnswer, read_json_answer
from ocrlab.scoring.names.letters import without_markup
from ocrlab.scoring.names.locate import locate
from ocrlab.scoring.scorers import SCORERS
from ocrlab.scoring.text import character_errors


def score_document(
    label: str, fields: Sequence[Field], prediction: str, scorer: str = "strict"
) -> dict[str, Any]:
    """The sample's row. Its `fields` are a list of `Reading`."""
    normalise = SCORERS[scorer].normalise
    label, prediction = clean(label), clean(prediction)
    answer = after_reasoning(prediction)  # a name that the model only thought of is not in its answer
    structured = None if '{"' in label else read_json_answer(answer, {field.name for field in fields})
    transcription: str | None = prediction
    if structured and structured.is_keyed:
        found, transcription = _from_json(label, fields, structured), structured.text
    else:
        found = locate(label, fields, structured.listing if structured else answer)
    readings = _judge(fields, found, normalise)
    characters = character_errors(normalise(label), normalise(transcription or ""))
    names = [reading["error"] for reading in readings if reading["kind"] == PERSON]
    wrong = [error for error in names if error]
    right = sum(reading["error"] is None for reading in readings)
    return {
        **(dict.fromkeys(characters) if transcription is None else characters),
        "nrr": float(bool(wrong)) if names else None,
        "silent_nrr": float(any(error != "unreadable" for error in wrong)) if names else None,
        "field_accuracy": right / len(readings) if readings else None,
        "fields_right": right,
        "field_count": len(readings),
        "error_kind": wrong[0] if wrong else None,
        "fields": readings,
    }


def bare(value: str) -> str:
    """A value without what is only layout: white space and markup."""
    return "".join(without_markup(value).split())


def _from_json(label: str, fields: Sequence[Field], answer: JsonAnswer) -> list[str]:
    unnamed = answer.text and any(field.name not in answer.values for field in fields)
    in_text = locate(label, fields, answer.text or "") if unnamed else [""] * len(fields)
    values = {name: iter(given) for name, given in answer.values.items()}
    return [
        next(values[field.name], "") if field.name in values else located
        for field, located in zip(fields, in_text, strict=True)
    ]


def _judge(fields: Sequence[Field], found: list[str], normalise: Callable[[str], str]) -> list[Reading]:
    readings = []
    for field, text in zip(fields, found, strict=True):
        error = None
        if text != field.value and normalise(bare(text)) != normalise(bare(field.value)):
            text = " ".join(without_markup(text).split())
            error = explain(bare(field.value), bare(text))
            if error == "unrelated" and any(bare(text) == bare(other.value) for other in fields):
                error = "swapped"
        reading = Reading(
            name=field.name,
            kind=field.kind,
            value=field.value,
            verdict="wrong" if error else "right",
            found=text,
            how="place",
            error=error,
        )
        if field.box:
            reading["box"] = field.box
        readings.append(reading)
    return readings
