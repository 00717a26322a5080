"""Answers that were made elsewhere, whatever their format."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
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
    named,
    not_text,
    quoted,
    refuse_problems,
)
from ocrlab.data.formats.folder import list_files, read_text, stem, text_files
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


_Chosen = tuple[list[str | None], int]  # each sample's prediction, and how many are left over


def match_rows(samples: Sequence[Sample], names: Collection[str], problems: list[str]) -> _Chosen:
    keyed = defaultdict(list)
    bare_labels = all(stem(sample.id) == sample.id for sample in samples)
    for name in names:
        keyed[stem(name) if bare_labels else name].append(name)
    chosen = _match(samples, keyed, problems)
    return chosen, len(set(names).difference(chosen))


def match_files(
    samples: Sequence[Sample],
    names: Collection[str],
    problems: list[str],
    preferred: Callable[[str], list[str]] | None,
) -> _Chosen:
    keyed = text_files(names)
    every_text = {name for files in keyed.values() for name in files}
    for sample in samples if preferred else ():
        if preferred and (found := [name for name in preferred(sample.id) if name in names]):
            keyed[sample.id] = found[:1]
    chosen = _match(samples, keyed, problems)
    return chosen, len(every_text.difference(chosen))


def _match(
    samples: Sequence[Sample], keyed: Mapping[str, list[str]], problems: list[str]
) -> list[str | None]:
    def look_up(find: Callable[[str], list[str] | None]) -> list[list[str]]:
        return [find(sample.id) or find(stem(sample.id)) or [] for sample in samples]

    found = look_up(keyed.get)
    # Only when nothing matches as written: else a surplus `old/1.jpg` would answer for a missing `1.jpg`.
    if not any(found):
        found = look_up(_by_tail(keyed))
    # To Windows, `A.JPG` is `a.jpg`.
    taken = {name for names in found for name in names}
    folded: dict[str, list[str]] = defaultdict(list)
    for key, names in keyed.items():
        if taken.isdisjoint(names):
            folded[key.casefold()] += names
    by_case = look_up(lambda name: folded.get(name.casefold())) if folded else found
    found = [names or others for names, others in zip(found, by_case, strict=True)]
    owners: dict[str, str] = {}
    for sample, names in zip(samples, found, strict=True):
        if len(names) > 1:
            problems.append(f"both {names[0]} and {names[1]} fit {sample.id}. Keep one")
        elif names and (owner := owners.setdefault(names[0], sample.id)) != sample.id:
            problems.append(f"{names[0]} fits both {owner} and {sample.id}. Use the labels' whole names")
    return [names[0] if names else None for names in found]


def _by_tail(keyed: Mapping[str, list[str]]) -> Callable[[str], list[str]]:
    """Finds names that differ only in leading folders, such as `/scans/images/1.jpg` and `images/1.jpg`."""
    longer: dict[str, list[str]] = defaultdict(list)
    for key, names in keyed.items():
        for tail in _tails(key):
            longer[tail] += names
    return lambda name: longer.get(name) or next((keyed[tail] for tail in _tails(name) if tail in keyed), [])


def _tails(name: str) -> Iterator[str]:
    while name := name.partition("/")[2]:
        yield name
