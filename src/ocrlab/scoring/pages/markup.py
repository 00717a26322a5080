"""Reads HTML as a flat list of tokens in which every tag is closed.

The official evaluator reads tables with BeautifulSoup and `html.parser`. This module nests tags by the same
rules and builds no tree, which is several times faster. A test compares the two.
"""

from collections import Counter
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache
from html import unescape
from html.entities import html5
from html.parser import HTMLParser

TagAttributes = Sequence[tuple[str, str | None]]

_VOID_NAMES = (
    "area base basefont bgsound br col command embed frame hr image img input isindex keygen link menuitem "
    "meta nextid param source spacer track wbr"
)
VOID = frozenset(_VOID_NAMES.split())


class TokenRole(Enum):
    OPEN = "open"
    CLOSE = "close"
    TEXT = "text"
    COMMENT = "comment"


OPEN, CLOSE, TEXT, COMMENT = TokenRole
HtmlToken = tuple[TokenRole, str, TagAttributes]  # the string is a tag's name, or the text


@lru_cache(maxsize=64)  # a predicted table is read for its formulas, and again to normalise it
def tokenise(html: str) -> Sequence[HtmlToken]:
    reader = _HtmlTokeniser()
    # No tag closes after the last `>`, and `html.parser` would take quadratic time to find that out.
    head, closer, tail = html.rpartition(">")
    try:
        reader.feed(head + closer + tail.replace("<", "&lt;"))
        reader.close()
    except AssertionError:  # how `html.parser` rejects a broken `<![` section; what came before it stands
        pass
    reader.finish()
    return reader.tokens


def tidy_space(text: str) -> str:
    """Shorten a text that is all white space to one character, as BeautifulSoup does."""
    if text.strip(" \n\t\f\r"):
        return text
    return "\n" if "\n" in text else " "


class _HtmlTokeniser(HTMLParser):
    def __init__(self) -> None:
        super().__init__(convert_charrefs=False)
        self.tokens: list[HtmlToken] = []
        self._open: list[str] = []
        self._open_count: Counter[str] = Counter()
        self._text: list[str] = []

    def updatepos(self, i: int, j: int) -> int:
        return j  # line numbers are not needed

    def handle_starttag(self, tag: str, attrs: TagAttributes) -> None:
        self._end_text()
        self.tokens.append((OPEN, tag, attrs))
        if tag in VOID:
            self.tokens.append((CLOSE, tag, ()))
        else:
            self._open.append(tag)
            self._open_count[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        self._end_text()
        if self._open_count[tag]:
            while self._close_innermost() != tag:
                pass

    def handle_data(self, data: str) -> None:
        self._text.append(data)

    def handle_entityref(self, name: str) -> None:
        self._text.append(html5.get(f"{name};", f"&{name}"))

    def handle_charref(self, name: str) -> None:
        self._text.append(unescape(f"&#{name[:100]};"))

    def handle_comment(self, data: str) -> None:
        self._end_text()
        self.tokens.append((COMMENT, data, ()))

    def finish(self) -> None:
        self._end_text()
        while self._open:
            self._close_innermost()

    def _close_innermost(self) -> str:
        tag = self._open.pop()
        self._open_count[tag] -= 1
        self.tokens.append((CLOSE, tag, ()))
        return tag

    def _end_text(self) -> None:
        if self._text:
            self.tokens.append((TEXT, tidy_space("".join(self._text)), ()))
            self._text.clear()
