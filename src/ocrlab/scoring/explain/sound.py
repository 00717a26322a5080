"""Mandarin readings, from pypinyin's table of characters."""

import json
import unicodedata
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_NO_TONES = dict.fromkeys(map(ord, "\u0300\u0301\u0304\u030c"))


@cache
def _table() -> dict[str, str]:
    # Importing pypinyin would also load its phrases, which takes ten times as long.
    package = find_spec("pypinyin")
    assert package and package.origin
    table: dict[str, str] = json.loads(Path(package.origin).with_name("pinyin_dict.json").read_bytes())
    return table


@cache
def readings(character: str) -> frozenset[str]:
    """Every reading, without its tone. Empty for what is not a Chinese character."""
    if character.isascii() or not (listed := _table().get(str(ord(character)))):
        return frozenset()
    toneless = unicodedata.normalize("NFD", listed).translate(_NO_TONES)
    return frozenset(unicodedata.normalize("NFC", toneless).split(","))


def sound_alike(first: str, second: str) -> bool:
    return not readings(first).isdisjoint(readings(second))
