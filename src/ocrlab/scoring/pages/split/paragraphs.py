"""What is left of the answer after tables and display formulas becomes text items."""

import re
from collections.abc import Iterator

from ocrlab.scoring.pages.items import Item, Kind
from ocrlab.scoring.pages.markup import CLOSE, OPEN, TEXT, tokenise
from ocrlab.scoring.pages.scan import sub_closed
from ocrlab.scoring.pages.split.rescue import rescue

_WRAPPERS = [
    re.compile(rf"\\({name})\{{([^}}]*)\}}") for name in (r"title\s*", r"text\s*", "section", r"section\*")
]
_DIVISION = re.compile(r"<(?:div|dir)\b", re.IGNORECASE)


def paragraphs(text: str) -> Iterator[Item]:
    for wrapper in _WRAPPERS:
        text = sub_closed(wrapper, _unwrapped, text, "}")
    end = 0
    # Q7: one blank line anywhere stops single newlines from separating paragraphs.
    for piece in text.split("\n\n" if "\n\n" in text else "\n"):
        # Q4: separators are not counted, so these offsets fall behind those of formulas and tables.
        start, end = end, end + len(piece)
        content = _trim_lines(piece)
        if _DIVISION.match(content) and "<table" not in content.lower():
            content = _trim_lines("".join(_visible_text(content))) or content
        if content:
            yield Item(Kind.TEXT, "text_block", content, start, end)
            yield from rescue(content, "text_formula", start, end)


def _unwrapped(found: re.Match[str]) -> str:
    name, body = found[1], found[2]
    return body.strip() if name.startswith("text") or "\n" in body else body


def _trim_lines(text: str) -> str:
    return "\n".join(filter(None, map(str.strip, text.split("\n"))))


def _visible_text(html: str) -> Iterator[str]:
    hidden = False
    for role, value, _ in tokenise(html):
        if role is TEXT:
            yield "" if hidden else value
        elif role in (OPEN, CLOSE) and value in ("style", "script"):
            hidden = role is OPEN
        elif role is CLOSE and value in ("br", "div", "dir", "p", "li"):
            yield "\n"
