"""CSV that Excel shows as it was written."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

# Excel would run the first kind as a formula, and retype the second as a number, date or truth value.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n']")
_RETYPED = re.compile(r"(?=.*\d)[\d\s.,:/%$()eE+\-年月日]+|true|false", re.IGNORECASE)
_LONGEST_CELL = 32_765  # Excel's cell holds 32,767 UTF-16 units, and we may add two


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
    units = text.encode("utf-16-le", errors="replace")
    if len(units) > 2 * _LONGEST_CELL:
        text = units[: 2 * _LONGEST_CELL].decode("utf-16-le", errors="ignore") + "…"
    return f"'{text}" if _FORMULA.match(text) or _RETYPED.fullmatch(text) else text
