"""What is checked of every record, be it a label or a prediction."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from unicodedata import normalize

from ocrlab.data.formats.base import SPACE, Reading, Record, quoted
from ocrlab.errors import refuse
from ocrlab.scoring.surrogates import SURROGATE


def named(records: Iterable[Record], reading: Reading) -> Iterator[tuple[str, Record]]:
    """Records with their images' names in one spelling, each name once."""
    seen: dict[str, str] = {}
    for record in records:
        if not isinstance(record.image, str | None):
            reading.problems.append(f"{record.place}: the image is {record.image!r:.40}, not a path")
        elif not (name := (record.image or "").strip(SPACE)):
            reading.problems.append(f"{record.place}: no image is named")
        elif "\0" in name or SURROGATE.search(name):
            reading.problems.append(f"{record.place}: the name {quoted(name)} is not in the stated encoding")
        elif (name := posixpath.normpath(normalize("NFC", name).replace("\\", "/"))) in seen:
            reading.problems.append(f"{record.place}: {name} is listed twice, first at {seen[name]}")
        else:
            seen[name] = record.place
            yield name, record


def not_text(image: str, value: object) -> str:
    if value is None:
        return f'no text for {quoted(image)}. An empty one is "" in JSON, and an empty cell in a table'
    return f"the text for {quoted(image)} is {value!r:.40}, not a string"


def refuse_problems(place: Path, reading: Reading) -> None:
    def line(problem: str) -> int:
        return int(match[1]) if (match := re.match(r"line (\d+)", problem)) else 0

    refuse(place, sorted(reading.problems, key=line))
