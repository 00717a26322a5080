"""Finding delimited spans in linear time. A lazy regular expression stalls on a loop of unclosed openers."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

Delimiters = tuple[tuple[str, str], ...]


class Span(NamedTuple):
    start: int
    end: int
    opener: str
    body: str


def shortest_spans(text: str, delimiters: Delimiters) -> Iterator[Span]:
    """From left to right, each opener up to its first closer. At one place, the earlier pair wins."""
    position = 0
    while delimiters and (found := _openers(delimiters).search(text, position)):
        opener = found[0]
        closer = dict(delimiters)[opener]
        if (close := text.find(closer, found.end())) < 0:
            delimiters = tuple(pair for pair in delimiters if pair[0] != opener)
            position = found.start()
        else:
            position = close + len(closer)
            yield Span(found.start(), position, opener, text[found.end() : close])


@cache
def _openers(delimiters: Delimiters) -> re.Pattern[str]:
    return re.compile("|".join(re.escape(opener) for opener, _ in delimiters))


def replace_spans(text: str, delimiters: Delimiters, replacement: Callable[[Span], str]) -> str:
    return splice(
        text, ((span.start, span.end, replacement(span)) for span in shortest_spans(text, delimiters))
    )


def splice(text: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """Apply (start, end, new text) changes, given from left to right."""
    parts, position = [], 0
    for start, end, new in changes:
        parts += [text[position:start], new]
        position = end
    return "".join(parts) + text[position:]


def blank(text: str, places: Iterable[tuple[int, int]]) -> str:
    return splice(text, ((start, end, " " * (end - start)) for start, end in places))


def sub_closed(
    pattern: re.Pattern[str], replacement: str | Callable[[re.Match[str]], str], text: str, closer: str
) -> str:
    """`pattern.sub`, for a pattern that ends in `closer`: the text after the last one is not searched."""
    head, last, tail = text.rpartition(closer)
    return pattern.sub(replacement, head + last) + tail


def collapse(text: str) -> str:
    return " ".join(text.split())


def squeeze(text: str) -> str:
    return "".join(text.split())
