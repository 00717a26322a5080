"""Packs a sample's answers into one text, for a task that tests each page and each attempt apart.

The marks have a noncharacter, which Unicode reserves for such internal use, so no real answer has one.
"""

from collections.abc import Callable, Iterable

_RESERVED = "\ufdd0"
NO_ANSWER = f"{_RESERVED} no answer"  # unlike an empty one
PAGE_BREAK = f"\n\n{_RESERVED} next page\n\n"
_ATTEMPT_BREAK = f"\n\n{_RESERVED} next attempt\n\n"


def pack(pages: Iterable[Iterable[str]]) -> str:
    """Joins the attempts of each page. One attempt at one page stays as it is."""
    cleaned = ([attempt.replace(_RESERVED, "\ufffd") for attempt in page] for page in pages)
    return PAGE_BREAK.join(_ATTEMPT_BREAK.join(page or [NO_ANSWER]) for page in cleaned)


def unpack(text: str) -> list[list[str]]:
    return [[] if page == NO_ANSWER else page.split(_ATTEMPT_BREAK) for page in text.split(PAGE_BREAK)]


def map_attempts(function: Callable[[str], str], text: str) -> str:
    return pack(map(function, page) for page in unpack(text))
