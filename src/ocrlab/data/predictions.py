"""Answers that were made elsewhere, whatever their format."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from unicodedata import normalize

from ocrlab.data.formats import read_records
from ocrlab.data.formats.base import (
    ANSWER_COLUMNS,
    TABLE,
    LabelFormat,
    Matched,
    Reading,
    Record,
    column_key,
    quoted,
)
from ocrlab.data.formats.folder import list_files, read_text
from ocrlab.data.matching import match_files, match_rows
from ocrlab.data.records import named, not_text, refuse_problems
from ocrlab.errors import UserError
from ocrlab.records import Sample


def read_predictions(
    path: Path, samples: Sequence[Sample], encoding: str | None = None, label_format: LabelFormat = TABLE
) -> Matched:
    """Reads each sample's answer from a table, a folder of text files, or the task's own layout."""
    reading = Reading(encoding, text_columns=ANSWER_COLUMNS)
    matched = label_format.own.read_answers(path, samples, reading) if label_format.own else None
    if not matched:
        matched = (read_answer_files if path.is_dir() else _read_answer_table)(path, samples, reading)
    refuse_problems(path, reading)
    return matched


def read_answer_files(
    folder: Path,
    samples: Sequence[Sample],
    reading: Reading,
    preferred: Callable[[str], list[str]] | None = None,
) -> Matched:
    """Reads a text file for each sample. Of the names that `preferred` gives for an id, the first wins."""
    files = {normalize("NFC", name): name for name in list_files(folder)}
    chosen, surplus = match_files(samples, files, reading.problems, preferred)
    _require_a_match(folder, samples, chosen, files, reading)
    return Matched([read_text(folder / files[name], reading) if name else None for name in chosen], surplus)


def _read_answer_table(path: Path, samples: Sequence[Sample], reading: Reading) -> Matched:
    rows = _answers(read_records(path, reading), reading)
    chosen, surplus = match_rows(samples, rows, reading.problems)
    _require_a_match(path, samples, chosen, rows, reading)
    return Matched([rows[name] if name else None for name in chosen], surplus)


def _require_a_match(
    path: Path, samples: Sequence[Sample], chosen: list[str | None], given: Iterable[str], reading: Reading
) -> None:
    if not any(chosen) and not reading.problems:
        found = f"its first is for {quoted(first)}" if (first := next(iter(given), None)) else "it is empty"
        raise UserError(f"{path}: no prediction matches a label, such as {quoted(samples[0].id)}; {found}")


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
