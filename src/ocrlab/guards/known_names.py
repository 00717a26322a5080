"""The business's own list of names."""

import csv
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from io import StringIO
from itertools import chain
from pathlib import Path

from rapidfuzz import fuzz, process

from ocrlab.data.formats.base import codec
from ocrlab.errors import UserError
from ocrlab.scoring.explain import KINDS, explain, readings, simplified
from ocrlab.scoring.names.document import bare
from ocrlab.scoring.names.fields import clean

_CLOSE_RATIO = 50  # one character of two
_WEIGHED, _SUGGESTED = 20, 3


class KnownNames:
    def __init__(self, names: Iterable[str]) -> None:
        self._listed = {bare(name): name.strip() for name in names if name.strip()}

    def __contains__(self, name: str) -> bool:
        return bare(name) in self._listed

    def close_to(self, name: str) -> list[str]:
        """Listed names that sound the same or share half the characters, the likeliest first."""
        name = bare(name)
        plain = simplified(name)
        # Half its characters are shared only if one of its rarer half is.
        postings = sorted((self._by_character.get(character, []) for character in plain), key=len)
        sharing = list(chain.from_iterable(postings[: len(plain) // 2 + 1]))
        spelt = process.extract(plain, sharing, scorer=fuzz.ratio, score_cutoff=_CLOSE_RATIO, limit=_WEIGHED)
        close = {*(match[0] for match in spelt), *self._sounding_like(plain)}
        listed = [form for match in close for form in self._by_plain[match]]

        def unlikeliness(other: str) -> tuple[bool, float, int, str]:
            kind = explain(other, name) or KINDS[0]
            return kind == "unrelated", -fuzz.ratio(plain, simplified(other)), KINDS.index(kind), other

        return [self._listed[other] for other in sorted(listed, key=unlikeliness)[:_SUGGESTED]]

    def _sounding_like(self, plain: str) -> list[str]:
        stems = [""]
        for character in plain:
            alike = sorted(
                {character}.union(*(self._by_reading.get(sound, ()) for sound in readings(character)))
            )
            stems = [longer for stem in stems for other in alike if (longer := stem + other) in self._stems]
        whole = [stem for stem in stems if stem in self._by_plain]
        return [match[0] for match in process.extract(plain, whole, scorer=fuzz.ratio, limit=_WEIGHED)]

    # The indexes are built when the first unlisted name is met.
    @cached_property
    def _by_plain(self) -> dict[str, list[str]]:
        forms = defaultdict(list)
        for name in self._listed:
            forms[simplified(name)].append(name)
        return dict(forms)

    @cached_property
    def _by_character(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self._by_plain:
            for character in set(name):
                names[character].append(name)
        return dict(names)

    @cached_property
    def _by_reading(self) -> dict[str, set[str]]:
        characters = defaultdict(set)
        for character in self._by_character:
            for sound in readings(character):
                characters[sound].add(character)
        return dict(characters)

    @cached_property
    def _stems(self) -> set[str]:
        return {name[:size] for name in self._by_plain for size in range(1, len(name) + 1)}


def read_known_names(path: Path, encoding: str | None = None) -> KnownNames:
    """A name on each line. In a table, the column headed `name` or 姓名."""
    try:
        text = clean(path.read_text(codec(encoding)))
    except UnicodeError as error:
        raise UserError(
            f"{path} is not {encoding or 'UTF-8'}. Save it as UTF-8, or set guards.encoding, such as big5."
        ) from error
    except UserError as error:
        raise UserError(f"guards.encoding: {error}") from error
    first_line = text.lstrip().partition("\n")[0]
    separators = "\t" if path.suffix.lower() == ".txt" else "\t,;"
    separator = next((mark for mark in separators if mark in first_line), "\t")
    try:
        rows = [
            row
            for row in csv.reader(StringIO(text), delimiter=separator, strict=True)
            if "".join(row).strip()
        ]
    except csv.Error as error:
        raise UserError(f"{path} is no list of names: {error}") from error
    header = [cell.strip().lower() for cell in rows[0]] if rows else []
    column = next((place for place, cell in enumerate(header) if cell in ("name", "姓名")), None)
    if column is None and sum(map(bool, header)) > 1:
        raise UserError(f"{path} has several columns. Head the one with the names `name` or 姓名.")
    names = [row[column or 0] for row in rows[column is not None :] if len(row) > (column or 0)]
    if not any(map(str.strip, names)):
        raise UserError(f"{path} holds no names")
    return KnownNames(names)
