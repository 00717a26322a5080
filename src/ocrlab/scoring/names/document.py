"""Judges one document's fields, and counts the verdicts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrlab.scoring.clean.marks import after_reasoning
from ocrlab.scoring.explain import explain, narrow
from ocrlab.scoring.names.fields import PERSON, Field, Found, Reading, Verdict, clean
from ocrlab.scoring.names.json_answer import read_json_answer
from ocrlab.scoring.names.kinds import compare
from ocrlab.scoring.names.letters import bare, code_points, without_markup
from ocrlab.scoring.names.locate import locate
from ocrlab.scoring.names.values import Captions, find_without_text
from ocrlab.scoring.scorers import SCORERS
from ocrlab.scoring.text import character_errors

_LOST = ("likeness", "nowhere")
_SHORTEST_LINE = 4  # a shorter one may be on the page by chance


def read_document(
    label: str,
    fields: Sequence[Field],
    prediction: str,
    scorer: str = "strict",
    forms: Sequence[Captions] = (),
) -> tuple[list[Reading], str | None]:
    """Returns the verdict on each field, and the answer's transcription if it has one."""
    label, prediction = clean(label), clean(prediction)
    answer = after_reasoning(prediction)  # a name that the model only thought of is not in its answer
    structured = None if '{"' in label else read_json_answer(answer, {field.name for field in fields})
    transcription: str | None = prediction
    keyed: dict[str, list[str]] = {}
    if structured and structured.is_keyed:
        keyed, transcription, answer = structured.values, structured.text, structured.text or ""
    elif structured:
        answer = structured.listing
    if all(field.name in keyed for field in fields) or not answer:
        found = [Found("", "nowhere")] * len(fields)
    else:
        found = locate(label, fields, answer) if label.strip() else find_without_text(fields, answer, forms)
        found = [
            _in_pieces(field, answer) or it if it.how in _LOST else it
            for field, it in zip(fields, found, strict=True)
        ]
    given = {name: iter(values) for name, values in keyed.items()}
    found = [
        Found(next(given[field.name], ""), "key") if field.name in given else located
        for field, located in zip(fields, found, strict=True)
    ]
    # Values that are left over, as from another page, may contradict the one that was taken.
    spare = {name: list(filter(None, values)) for name, values in given.items()}
    for index, field in enumerate(fields):
        namesakes = [it.value for it in fields if it.name == field.name] if spare.get(field.name) else []
        if any(
            all(compare(field.kind, value, text, scorer) == "wrong" for value in namesakes)
            for text in spare.get(field.name, ())
        ):
            found[index] = Found(found[index].text, "contested", "unsure")
    values = {bare(field.value) for field in fields}
    return [_judge(*pair, values, scorer) for pair in zip(fields, found, strict=True)], transcription


def _in_pieces(field: Field, answer: str) -> Found | None:
    """Finds a wrapped value whose lines were all read, but with other text between them."""
    if "\n" not in field.value or bare(field.value) in (page := bare(answer)):
        return None
    lines = filter(None, map(bare, field.value.split("\n")))
    is_there = all(len(line) >= _SHORTEST_LINE and line in page for line in lines)
    return Found(field.value, "pieces", "unsure") if is_there else None


def _judge(field: Field, found: Found, values: set[str], scorer: str) -> Reading:
    verdicts = (found.at_best, compare(field.kind, field.value, found.text, scorer))
    verdict: Verdict = "wrong" if "wrong" in verdicts else "unsure" if "unsure" in verdicts else "right"
    text = found.text if found.text == field.value else " ".join(without_markup(found.text).split())
    error = None
    if verdict == "wrong":
        error = explain(bare(field.value), bare(text)) or "unrelated"
        if error == "unrelated" and bare(text) in values:
            error = "swapped"
    reading = Reading(
        name=field.name,
        kind=field.kind,
        value=field.value,
        verdict=verdict,
        found=text,
        how=found.how,
        error=error,
    )
    if field.box:
        reading["box"] = field.box
        if field.page:
            reading["page"] = field.page
    return reading


def count_characters(label: str, transcription: str, scorer: str) -> dict[str, Any]:
    """Returns the counts behind CER, and behind the CER that ignores order, white space and width."""
    label, transcription = SCORERS[scorer].forms(clean(label), clean(transcription))
    ours, theirs = (code_points(narrow("".join(text.split()))) for text in (label, transcription))
    edits = max(len(ours), len(theirs)) - _count_shared(np.sort(ours), np.sort(theirs))
    return character_errors(label, transcription) | {"unordered_edits": edits}


def _count_shared(ours: NDArray[np.uint32], theirs: NDArray[np.uint32]) -> int:
    """Counts what two sorted texts share: a character's nth use counts if the other text has n of it."""
    earlier = np.arange(len(ours)) - ours.searchsorted(ours)
    return int(np.sum(earlier < theirs.searchsorted(ours, "right") - theirs.searchsorted(ours)))


def count_verdicts(readings: Sequence[Reading]) -> dict[str, Any]:
    """Returns a row's counts of fields and of names. A document without a person has no NRR."""
    names = [reading for reading in readings if reading["kind"] == PERSON]
    wrong = [reading["error"] for reading in names if reading["verdict"] == "wrong"]
    is_unsure = not wrong and any(reading["verdict"] == "unsure" for reading in names)
    right = sum(reading["verdict"] == "right" for reading in readings)
    return {
        "nrr": float(bool(wrong)) if names else None,
        "nrr_unsure": float(is_unsure) if names else None,
        "silent_nrr": float(any(error != "unreadable" for error in wrong)) if names else None,
        "field_accuracy": right / len(readings) if readings else None,
        "fields_right": right,
        "field_count": len(readings),
        "error_kind": wrong[0] if wrong else None,
    }
