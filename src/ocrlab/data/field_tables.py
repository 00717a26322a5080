"""Reads tables that have a row for each document and a column for each field, as labels or as answers."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ocrlab.data.formats.base import FIELDS, SPACE, InputRow, Location, ReadContext, column_key, quoted
from ocrlab.errors import UserError
from ocrlab.records import Sample
from ocrlab.scoring.names.fields import AMOUNT, DATE, read_kind

# What spreadsheets leave in place of a value. No document has it, so every right answer would be wrong.
_REWRITTEN = (
    ((DATE,), re.compile(r"[2-5]\d{4}(\.\d+)?"), "a spreadsheet's number for a day. Format it as a date"),
    ((AMOUNT, "id"), re.compile(r"-?\d(\.\d+)?E[+-]\d+", re.I), "in exponent notation. Type all its digits"),
)
_DAMAGED = (
    *_REWRITTEN,
    ((AMOUNT, DATE), re.compile(r"n/?a|nan|-?inf|null|#.+", re.I), "no value. Mend the cell, or empty it"),
)


def parse_fields(options: str | Iterable[str]) -> dict[str, str]:
    """Reads the values of `--field COLUMN=KIND`."""
    fields: dict[str, str] = {}
    for option in [options] if isinstance(options, str) else options:
        column, _, kind = (part.strip(SPACE) for part in option.replace("＝", "=").rpartition("="))
        if not column or kind in ("", "KIND"):
            raise UserError(f"--field {option}: write COLUMN=KIND, such as buyer=person or total=amount")
        if fields.setdefault(column, kind) != kind:
            raise UserError(f"--field: {column} is given two kinds, {fields[column]} and {kind}")
    return fields


def field_kinds(samples: Iterable[Sample]) -> dict[str, str]:
    """Returns the kind of each field that some sample has a value for. The task reports malformed ones."""
    return {
        str(entry["name"]): str(entry.get("kind"))
        for sample in samples
        if isinstance(entries := sample.annotation.get(FIELDS), list)
        for entry in entries
        if isinstance(entry, dict) and "name" in entry and entry.get("value") not in (None, "")
    }


def with_image_column(
    rows: Iterable[InputRow], context: ReadContext, names_image: Callable[[str], bool]
) -> list[InputRow]:
    """Where no column is named as the images' is, takes the one column whose cells name them."""
    rows = list(rows)
    if not rows or any(row.image is not None for row in rows):
        return rows
    columns = list(dict.fromkeys(name for row in rows for name in row.other))
    counts = {
        name: sum(
            names_image(cell)
            for cell in {str(row.other.get(name) or "").strip(SPACE) for row in rows}
            if cell
        )
        for name in columns
    }
    best = [name for name in columns if counts[name] == max(counts.values()) > 0]
    fields = set(map(column_key, context.fields))
    others = [name for name in best or columns if column_key(name) not in fields] or best
    if len(others) != 1:
        advice = "Name it `image`" if context.is_answers else "Say which: --image-column, or source.columns"
        found = ", ".join(map(quoted, columns[:12]))
        context.report(Location(), f"it is not clear which of {found} names the files. {advice}")
        return []
    dropped = None if column_key(name := others[0]) in fields else name
    return [
        row._replace(image=row.other.get(name), other={k: v for k, v in row.other.items() if k != dropped})
        for row in rows
    ]


def as_labels(rows: Sequence[InputRow], kinds: Mapping[str, str], context: ReadContext) -> list[InputRow]:
    """Moves the fields' columns into `fields`. An empty cell says nothing of its field, and is left out."""
    if not _has_columns(rows, kinds, context):
        return []
    moved = []
    damage = {name: [it[1:] for it in _DAMAGED if read_kind(name, kinds[name]) in it[0]] for name in kinds}
    taken = {FIELDS, *map(column_key, kinds)}
    for row in rows:
        cells = _cells(row)
        if cells.get(FIELDS):
            context.report(row.location, "it lists its own `fields`, so leave out --field and source.fields")
        values = {name: cells.get(column_key(name)) for name in kinds}
        entries = [
            {"name": name, "kind": kinds[name], "value": it.strip(SPACE) if isinstance(it, str) else it}
            for name, it in values.items()
            if it is not None and str(it).strip(SPACE)
        ]
        for name, value in values.items():
            for pattern, cause in damage[name]:
                if value is not None and pattern.fullmatch(str(value).strip(SPACE)):
                    context.report(row.location, f"{name}: {quoted(str(value))} is {cause}")
        other = {name: cell for name, cell in row.other.items() if column_key(name) not in taken}
        moved.append(row._replace(other=other | {FIELDS: json.dumps(entries, default=str)}))
    return moved


def as_answers(rows: Sequence[InputRow], names: Mapping[str, str], context: ReadContext) -> list[InputRow]:
    """Makes each row a JSON object by field name. Beside a text, it takes a column for every field."""
    if any(row.text is not None for row in rows):
        if not names or _lacking(rows, names):
            return list(rows)
    elif any(isinstance(row.other.get(FIELDS), list) for row in rows):
        return [row._replace(text=_json(row.other.get(FIELDS) or [])) for row in rows]
    elif len(_lacking(rows, names)) == len(names) or not _has_columns(rows, names, context):
        return list(rows)
    _refuse_damaged_columns(rows, names, context)
    answers = []
    for row in rows:
        cells = _cells(row)
        values = {name: "" if (it := cells.get(column_key(name))) is None else it for name in names}
        answers.append(row._replace(text=_json(values | ({"text": row.text} if row.text else {}))))
    return answers


def _refuse_damaged_columns(rows: Sequence[InputRow], kinds: Mapping[str, str], context: ReadContext) -> None:
    """Refuses answers that a spreadsheet rewrote. One odd cell in a column may be a misreading."""
    table = [(row.location, _cells(row)) for row in rows]
    for name, kind in kinds.items():
        cells = [
            (at, text) for at, row in table if (text := str(row.get(column_key(name)) or "").strip(SPACE))
        ]
        for damaged, pattern, cause in _REWRITTEN:
            found = [(at, text) for at, text in cells if pattern.fullmatch(text)]
            if read_kind(name, kind) in damaged and 2 * len(found) > len(cells):
                context.report(found[0][0], f"{name}: {quoted(found[0][1])} is {cause}")


def _cells(row: InputRow) -> dict[str, Any]:
    """Returns a row's cells by their columns' keys. In JSON, they may lie in an object named `fields`."""
    cells = {column_key(name): cell for name, cell in row.other.items()}
    if isinstance(cells.get(FIELDS), dict):
        cells |= {column_key(name): cell for name, cell in cells.pop(FIELDS).items()}
    return cells


def _lacking(rows: Sequence[InputRow], names: Iterable[str]) -> list[str]:
    present = {key for row in rows for key in _cells(row)}
    return [name for name in names if column_key(name) not in present]


def _has_columns(rows: Sequence[InputRow], names: Iterable[str], context: ReadContext) -> bool:
    if not rows or not (lacking := _lacking(rows, names)):
        return True
    found = ", ".join(map(quoted, list(rows[0].other)[:20])) or "no others"
    advice = ". Name them as the labels do; add an empty one for a field that was not read"
    message = f"no column for the fields {', '.join(map(quoted, lacking[:20]))}. It has {found}"
    context.report(Location(), message + advice if context.is_answers else message)
    return False


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
