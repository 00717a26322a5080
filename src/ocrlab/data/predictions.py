"""Reads answers that were made elsewhere, whatever their format, and matches them to samples."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from unicodedata import normalize

from ocrlab.data.field_tables import as_answers, field_kinds, with_image_column
from ocrlab.data.formats import read_rows
from ocrlab.data.formats.annotations import plain_text
from ocrlab.data.formats.base import (
    ANSWER_COLUMNS,
    FIELDS,
    IMAGE_COLUMNS,
    TABLE,
    InputRow,
    LabelFormat,
    Location,
    Matched,
    ReadContext,
    clean_name,
    column_key,
    not_text,
    quoted,
)
from ocrlab.data.formats.folder import annotated_name, list_files, read_text, stem, text_files
from ocrlab.errors import UserError
from ocrlab.records import Sample


def read_predictions(
    path: Path, samples: Sequence[Sample], encoding: str | None = None, label_format: LabelFormat = TABLE
) -> Matched:
    """Reads each sample's answer from a table, a folder of text files, or the task's own layout."""
    context = ReadContext(encoding, text_columns=ANSWER_COLUMNS)
    if any(sample.pages != (sample.id,) for sample in samples):
        has_ids = any(stem(it.id) != stem(it.pages[0].partition("#page=")[0]) for it in samples)
        context.image_columns = ("id", *IMAGE_COLUMNS) if has_ids else (*IMAGE_COLUMNS, "id")
    if label_format.takes_fields:
        context.fields = (*field_kinds(samples), FIELDS)
    matched = label_format.own.read_answers(path, samples, context) if label_format.own else None
    if not matched:
        matched = (read_answer_files if path.is_dir() else _read_answer_table)(path, samples, context)
    answers = []
    for sample, answer in zip(samples, matched.answers, strict=True):
        try:
            answers.append(answer and plain_text(answer, is_answer=True))
        except UserError as error:
            context.report(Location(name=f"the answer for {sample.id}"), str(error))
    context.refuse(path)
    return Matched(answers, matched.surplus)


def read_answer_files(
    folder: Path,
    samples: Sequence[Sample],
    context: ReadContext,
    preferred: Callable[[str], list[str]] | None = None,
) -> Matched:
    """Reads a text file for each sample. Of the names that `preferred` gives for an id, the first wins."""
    files = {normalize("NFC", name): name for name in list_files(folder)}
    chosen, surplus = _match_files(samples, files, context, preferred)
    _require_a_match(folder, samples, chosen, files, context)
    return Matched([read_text(folder / files[name], context) if name else None for name in chosen], surplus)


def _read_answer_table(path: Path, samples: Sequence[Sample], context: ReadContext) -> Matched:
    given: Iterable[InputRow] = read_rows(path, context)
    if context.fields:
        known = {_bare(sample.id) for sample in samples}
        given = with_image_column(given, context, lambda cell: _bare(cell) in known)
        given = as_answers(given, field_kinds(samples), context)
    rows = _answers(given, context)
    chosen, surplus = _match_rows(samples, rows, context)
    _require_a_match(path, samples, chosen, rows, context)
    return Matched([rows[name] if name else None for name in chosen], surplus)


def _bare(name: str) -> str:
    return stem(normalize("NFC", name).replace("\\", "/").rpartition("/")[2]).casefold()


def _require_a_match(
    path: Path,
    samples: Sequence[Sample],
    chosen: list[str | None],
    given: Iterable[str],
    context: ReadContext,
) -> None:
    if not any(chosen) and not context.problems:
        found = f"its first is for {quoted(first)}" if (first := next(iter(given), None)) else "it is empty"
        raise UserError(f"{path}: no prediction matches a label, such as {quoted(samples[0].id)}; {found}")


def _answers(rows: Iterable[InputRow], context: ReadContext) -> dict[str, str | None]:
    answers: dict[str, str | None] = {}
    found_at: dict[str, Location] = {}
    for row in rows:
        if "prediction" in map(column_key, row.other):
            context.report(Location(), "both 'text' and 'prediction' could hold the answers. Rename one")
            break
        try:
            if (name := clean_name(row.image)) in found_at:
                raise UserError(f"{name} is listed twice, first at {found_at[name]}")
            found_at[name] = row.location
            if not isinstance(row.text, str | None):
                raise UserError(not_text(name, row.text))
            answers[name] = row.text
        except UserError as error:
            context.report(row.location, str(error))
    return answers


_Chosen = tuple[list[str | None], int]  # each sample's prediction, and how many are left over


def _match_rows(samples: Sequence[Sample], names: Collection[str], context: ReadContext) -> _Chosen:
    keyed = defaultdict(list)
    bare_labels = all(stem(sample.id) == sample.id for sample in samples)
    for name in names:
        keyed[stem(name) if bare_labels else name].append(name)
    chosen = _match(samples, keyed, context)
    return chosen, len(set(names).difference(chosen))


def _match_files(
    samples: Sequence[Sample],
    names: Collection[str],
    context: ReadContext,
    preferred: Callable[[str], list[str]] | None,
) -> _Chosen:
    keyed = text_files(names)
    every_text = {name for files in keyed.values() for name in files}
    ids = {name for sample in samples for name in (sample.id, stem(sample.id))}
    if ids.isdisjoint(keyed):
        keyed = {annotated_name(key): files for key, files in keyed.items()} | keyed
    if preferred:
        for sample in samples:
            if found := [name for name in preferred(sample.id) if name in names]:
                keyed[sample.id] = found[:1]
    chosen = _match(samples, keyed, context)
    return chosen, len(every_text.difference(chosen))


def _match(
    samples: Sequence[Sample], keyed: Mapping[str, list[str]], context: ReadContext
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
            context.report(Location(), f"both {names[0]} and {names[1]} fit {sample.id}. Keep one")
        elif names and (owner := owners.setdefault(names[0], sample.id)) != sample.id:
            context.report(
                Location(), f"{names[0]} fits both {owner} and {sample.id}. Use the labels' whole names"
            )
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
