"""Traditional, Simplified and variant forms of a character, by OpenCC."""

from collections.abc import Callable
from functools import cache
from typing import Any

_FIRST_HAN = "\u3400"


class CharacterMap(dict[int, str]):
    """A table for `str.translate` that works each character out when it is first met."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert

    def __missing__(self, code: int) -> str:
        self[code] = converted = self._convert(chr(code))
        return converted


@cache
def converter(name: str) -> Any:
    from opencc import OpenCC

    return OpenCC(name)


def _simplify(character: str) -> str:
    if character < _FIRST_HAN or not character.isalpha():
        return character
    # Taiwan's and Hong Kong's standards each have variants that the other leaves alone.
    converted: str = converter("hk2s").convert(converter("tw2s").convert(character))
    return converted if len(converted) == 1 else character


_SIMPLIFIED = CharacterMap(_simplify)


def simplified(text: str) -> str:
    """Character by character, so the length stays and a name is never rewritten as a phrase."""
    return text.translate(_SIMPLIFIED)
