"""Answers that were made elsewhere, whatever their format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from ocrlab.data.formats import read_records
from ocrlab.data.formats.base import ANSWER_COLUMNS, Reading, Record, column_key, quoted
from ocrlab.data.formats.folder import list_files, read_text
from ocrlab.data.matching import match_files, match_rows
from ocrlab.data.records import named, not_text, refuse_problems
from ocrlab.errors import UserError
from ocrlab.records import Sample


@dataclass(frozen=True)
class Matched:
    answers: list[str | None]  # in the samples' order; None where the prediction is missing
    surplus: int


def read_predictions(path: Path, samples: Sequence[Sample], encoding: str | None = None) -> Matched:
    """Each sample's answer, from a table or a folder of text files."""
    reading = Reading(encoding, text_columns=ANSWER_COLUMNS)
    if path.is_dir():
        files = {normalize("NFC", name): name for name in list_files(path)}
        chosen, surplus = match_files(samples, files, reading.problems)
        answers = [read_text(path / files[name], reading) if name else None for name in chosen]
        given: Iterable[str] = files
    else:
        given = rows = _answers(read_records(path, reading), reading)
        chosen, surplus = match_rows(samples, rows, reading.problems)
        answers = [rows[name] if name else None for name in chosen]
    refuse_problems(path, reading)
    if not any(chosen):
        found = f"its first is for {quoted(first)}" if (first := next(iter(given), None)) else "it is empty"
        raise UserError(f"{path}: no prediction matches a label, such as {quoted(samples[0].id)}; {found}")
    return Matched(answers, surplus)


def _answers(records: Iterable[Record], reading: Reading) -> dict[str, str | None]:
    answers: dict[str, str | None] = {}
    for image, record in named(records, reading):
        if "prediction" in map(column_key, record.other):
            reading.problems.append("both 'text' and 'prediction' could hold the answers. Rename one")
            break
        if record.text is None or isinstance(record.text, str):
            answers[image] = record.text
        else:
            reading.problems.append(f"{record.place}: {not_text(image, record.text)}")
    return answers
