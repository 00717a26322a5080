"""Holds the operations on LaTeX and on delimited text that several steps share.

Delimiters are found by scanning, in linear time. A lazy regular expression would stall on an answer that
repeats an opener and never closes it.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

Delimiters = tuple[tuple[str, str], ...]

DOUBLE_DOLLARS, BRACKETS, PARENTHESES, DOLLARS = ("$$", "$$"), (r"\[", r"\]"), (r"\(", r"\)"), ("$", "$")
MATH_DELIMITERS = (DOUBLE_DOLLARS, BRACKETS, PARENTHESES, DOLLARS)
COMMAND = re.compile(r"\\[A-Za-z]+")
ENVIRONMENT = re.compile(r"\\(begin|end)\{([^{}]+)\}")

_TEXTCIRCLED = re.compile(r"\\textcircled\s*\{([^{}]*)\}")
_CIRCLED = {
    **{chr(0x2460 + number): str(number + 1) for number in range(20)},
    **{chr(0x24D0 + letter): chr(ord("a") + letter) for letter in range(26)},
    **{chr(0x24B6 + letter): chr(ord("A") + letter) for letter in range(26)},
}
_CIRCLED_CHARACTER = re.compile(f"[{''.join(_CIRCLED)}]")
_TAG = re.compile(r"\\tag(?![A-Za-z])\s*\*?\s*")
_BRACE_OR_ESCAPE = re.compile(r"\\.|[{}]", re.DOTALL)
_BRACE_OR_DELIMITER = re.compile(r"\\[{}\[\]()]|[{}]")


class DelimitedSpan(NamedTuple):
    """A span is the text from an opening delimiter to its closer. The body lies between the two."""

    start: int
    end: int
    opener: str
    body: str


def shortest_spans(text: str, delimiters: Delimiters) -> Iterator[DelimitedSpan]:
    """Yield the spans from left to right, each from an opener to its first closer.

    Where two openers match at one position, the one that is listed first wins.
    """
    position = 0
    while delimiters and (found := _openers(delimiters).search(text, position)):
        opener = found[0]
        closer = dict(delimiters)[opener]
        if (close := text.find(closer, found.end())) < 0:
            delimiters = tuple(pair for pair in delimiters if pair[0] != opener)
            position = found.start()
        else:
            position = close + len(closer)
            yield DelimitedSpan(found.start(), position, opener, text[found.end() : close])


@cache
def _openers(delimiters: Delimiters) -> re.Pattern[str]:
    return re.compile("|".join(re.escape(opener) for opener, _ in delimiters))


def replace_spans(text: str, delimiters: Delimiters, replacement: Callable[[DelimitedSpan], str]) -> str:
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
    """Replace each (start, end) range with spaces, so that the offsets of the other text stay valid."""
    return splice(text, ((start, end, " " * (end - start)) for start, end in places))


def sub_closed(
    pattern: re.Pattern[str], replacement: str | Callable[[re.Match[str]], str], text: str, closer: str
) -> str:
    """Apply `pattern.sub` up to the last `closer`. The pattern ends in one, so it cannot match later."""
    head, last, tail = text.rpartition(closer)
    return pattern.sub(replacement, head + last) + tail


def collapse(text: str) -> str:
    """Trim the text, and turn each run of white space into one space."""
    return " ".join(text.split())


def squeeze(text: str) -> str:
    """Remove all white space."""
    return "".join(text.split())


def uncircle(text: str) -> str:
    """Replace circled numbers and letters, such as ①, with plain ones."""
    text = _TEXTCIRCLED.sub(lambda found: found[1].strip(), text)
    return _CIRCLED_CHARACTER.sub(lambda found: _CIRCLED[found[0]], text)


def delimited_bodies(text: str) -> Iterable[str]:
    """Yield a trimmed text without its outer math delimiters, once for each pair that encloses it."""
    for opener, closer in MATH_DELIMITERS:
        if text.startswith(opener) and text.endswith(closer, len(opener)):
            yield text[len(opener) : -len(closer)].strip()


def undelimit(text: str) -> str:
    """Remove every layer of math delimiters around a formula."""
    text = text.strip()
    while (body := next(iter(delimited_bodies(text)), None)) is not None:
        text = body
    return text


def group_ends(text: str) -> dict[int, int]:
    """Map the offset of each opening brace that is closed to the offset after its closing brace."""
    ends, opened = {}, []
    for found in _BRACE_OR_ESCAPE.finditer(text):
        if found[0] == "{":
            opened.append(found.start())
        elif found[0] == "}" and opened:
            ends[opened.pop()] = found.end()
    return ends


def untag(text: str) -> str:
    """Remove equation tags, and the commands that suppress them."""
    if r"\tag" in text:
        ends, parts, position = group_ends(text), [], 0
        while found := _TAG.search(text, position):
            parts.append(text[position : found.start()])
            position = ends.get(found.end(), found.end())
        text = "".join(parts) + text[position:]
    return text.replace(r"\notag", "").replace(r"\nonumber", "")


def pad(text: str) -> str:
    """Replace each math delimiter with a space."""
    for pair in MATH_DELIMITERS:
        if pair[0] in text:
            text = replace_spans(text, (pair,), lambda span: f" {span.body} ")
    return text


def stack(formulas: Iterable[str]) -> str:
    """Join formulas as the rows of one array."""
    rows = r" \\ ".join(f"{{{undelimit(formula)}}}" for formula in formulas)
    return rf"\begin{{array}}{{l}} {rows} \end{{array}}"


def is_malformed(text: str, longest: int = 8000) -> bool:
    """Tell whether the LaTeX is too long, or has unbalanced braces, environments or delimiters."""
    return (
        len(text) > longest
        or not _braces_balance(text)
        or not _environments_nest(text)
        or len(re.findall(r"\\left\b", text)) != len(re.findall(r"\\right\b", text))
        or text.count(r"\(") != text.count(r"\)")
        or text.count(r"\[") != text.count(r"\]")
        or (text.count("$") - text.count(r"\$")) % 2 == 1
    )


def _braces_balance(text: str) -> bool:
    depth = 0
    for token in _BRACE_OR_DELIMITER.findall(text):
        if token == "{":
            depth += 1
        elif token == "}":
            depth -= 1
        if depth < 0:
            return False
    return depth == 0


def _environments_nest(text: str) -> bool:
    opened = []
    for word, name in ENVIRONMENT.findall(text):
        if word == "begin":
            opened.append(name)
        elif not opened or opened.pop() != name:
            return False
    return not opened
