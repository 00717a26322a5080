"""CSV that Excel shows as it was written."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

# Excel would run the first kind as a formula, and retype the second as a number, date or truth value.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n']")
_RETYPED = re.compile(r"(?=.*\d)[\d\s.,:/%$()eE+\-年月日]+|true|false", re.IGNORECASE)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that Excel would not keep as text gets a leading apostrophe. The BOM makes it read UTF-8."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.replace("\0", "\ufffd")
    return f"'{text}" if _FORMULA.match(text) or _RETYPED.fullmatch(text) else text
