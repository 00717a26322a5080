"""Traditional, Simplified and variant forms of a character, by OpenCC."""

from functools import cache
from typing import Any

_FIRST_HAN = "\u3400"


@cache
def converter(name: str) -> Any:
    from opencc import OpenCC

    return OpenCC(name)


@cache
def _simplify(character: str) -> str:
    if character < _FIRST_HAN or not character.isalpha():
        return character
    # Taiwan's and Hong Kong's standards each have variants that the other leaves alone.
    converted: str = converter("hk2s").convert(converter("tw2s").convert(character))
    return converted if len(converted) == 1 else character


def simplified(text: str) -> str:
    """Character by character, so the length stays and a name is never rewritten as a phrase."""
    return "".join(map(_simplify, text))
