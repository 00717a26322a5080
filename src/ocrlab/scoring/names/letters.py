"""Reduces a text to its letters, so that layout, markup, case, width and script cannot hide a value."""

import html
import re
import sys
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ocrlab.scoring.explain import UNREADABLE, narrow, simplified
from ocrlab.scoring.names.fields import Span

Sort = Literal["digit", "unspaced", "spaced", "mark"]

COLONS = frozenset(":：")

_MARKUP = re.compile(
    r"</?[A-Za-z][A-Za-z0-9_]*(?:\s[^<>]{0,200})?/?>|&(?:nbsp|e[nm]sp);"
    r"|<\|/?[a-z_]+\|>|<loc_\d+>"  # models' own tokens
    r"|\\[a-z]+(?=\{)|\\n(?![a-z])"  # a TeX command; a line break left escaped
)
_ESCAPED_MARK = re.compile(r"&(?:amp|lt|gt|quot|apos|#0?3[49]|#x2[27]);")
_LIST_NUMBER = re.compile(r"\n\d{1,2}[.)] (?!\d)")
_EMPHASIS = re.compile(r"[*`\\\u200b\ufeff]|__|~~")
_LAYOUT = re.compile(r"(?<=\s)\|(?=\s)|(?<=\n) *(?:[-+>•]|#+)(?= )")  # a table's rule, or a line's bullet
_ALPHABETIC = re.compile(r"[\0-\u052f\u1e00-\u1fff]*")  # Latin, Greek and Cyrillic
# In these scripts, from Thai to Chinese and Korean, no space need follow a name.
_UNSPACED = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u2e80-\ufaff\ufffd\U00020000-\U0003ffff]")
_IN_NUMBER = frozenset(".,/-．'")
_UNREAD = "\ufffd"


def _fold(character: str) -> str:
    if character in (_UNREAD, "\n") or _is_mark(character):
        return character
    return simplified(narrow(character).casefold()[0]) if character.isalnum() else " "


def _is_mark(character: str) -> bool:
    """Tells whether this is a vowel sign or an accent. The selectors that follow emoji are neither."""
    return unicodedata.category(character)[0] == "M" and character not in "\ufe0e\ufe0f"


_FOLDED = np.zeros(sys.maxunicode + 1, "<u4")  # filled as characters are met


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def _folded(text: str) -> str:
    """Folds each character. On a page of Chinese this is far quicker than `str.translate`."""
    codes = code_points(text)
    for code in set(codes[_FOLDED[codes] == 0].tolist()):
        _FOLDED[code] = ord(_fold(chr(code)))
    return str(_FOLDED[codes].tobytes(), "utf-32-le")


def _blanked(markup: re.Match[str]) -> str:
    return "\n".join(" " * len(line) for line in markup[0].split("\n"))


def without_markup(text: str) -> str:
    return _ESCAPED_MARK.sub(lambda mark: html.unescape(mark[0]), _EMPHASIS.sub("", _MARKUP.sub("", text)))


def bare(value: str) -> str:
    """Returns a value without what is only layout: white space and markup."""
    return "".join(without_markup(value).split())


def without_layout(text: str) -> str:
    """Removes the Markdown that stands inside a value of several lines or cells."""
    return _LAYOUT.sub("", text)


def is_alphabetic(letters: str) -> bool:
    """Tells whether these are Latin, Greek or Cyrillic letters."""
    return bool(_ALPHABETIC.fullmatch(letters))


@lru_cache(maxsize=8192)
def sort_of(letter: str) -> Sort:
    """Tells which letters run together: digits, those of a script with spaces, or those of one without."""
    if letter.isdecimal():
        return "digit"
    if _is_mark(letter):
        return "mark"
    return "unspaced" if _UNSPACED.match(letter) else "spaced"


@lru_cache(maxsize=4096)
def letters_of(word: str) -> str:
    return Letters(word).text


class Letters:
    """Holds a text. `text` has the folded letters; positions are in it. `raw` is the text as given."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        marked = UNREADABLE.sub(lambda mark: _UNREAD.ljust(len(mark[0])), raw)
        for pattern in (_MARKUP, _ESCAPED_MARK, _LIST_NUMBER):
            marked = pattern.sub(_blanked, marked)
        self._lines = _folded(marked)
        self._spaced = self._lines.replace("\n", " ")
        self.text = self._spaced.replace(" ", "")

    @cached_property
    def _word_ends(self) -> list[int]:
        return list(accumulate(map(len, self._spaced.split(" "))))

    @cached_property
    def _blanks(self) -> list[int]:
        return [end + count for count, end in enumerate(self._word_ends[:-1])]

    @cached_property
    def _gaps(self) -> set[int]:
        return {0, *self._word_ends}

    @cached_property
    def line_starts(self) -> list[int]:
        """Lists the first letter of each line, and the end of the text."""
        return [0, *accumulate(map(len, self._lines.replace(" ", "").split("\n")))]

    def has_gap(self, position: int) -> bool:
        return position in self._gaps

    def next_gap(self, position: int) -> int:
        return self._word_ends[min(bisect_right(self._word_ends, position), len(self._word_ends) - 1)]

    def previous_gap(self, position: int) -> int:
        index = bisect_left(self._word_ends, position)
        return self._word_ends[index - 1] if index else 0

    def position(self, offset: int) -> int:
        """Counts the letters that stand before this offset of the raw text."""
        return offset - bisect_left(self._blanks, offset)

    def offset(self, position: int) -> int:
        """Says where this letter is in the raw text."""
        return min(position + bisect_right(self._word_ends, position), len(self.raw))

    def gap(self, position: int) -> str:
        """Returns what stands between this letter and the one before. The text's two ends are line breaks."""
        gap = self.raw[self._end_offset(position) : self.offset(position)]
        return gap if 0 < position < len(self.text) else f"{gap}\n"

    def written(self, start: int, end: int) -> str:
        """Returns these letters as they were written, with what stands between them."""
        return self.raw[self.offset(start) : self._end_offset(end)]

    def line_start(self, position: int) -> int:
        return self.line_starts[bisect_right(self.line_starts, position) - 1]

    def line_end(self, position: int) -> int:
        return self.line_starts[bisect_right(self.line_starts, position)]

    def runs_on(self, edge: int) -> bool:
        """Tells whether the letters on both sides of this position are of one number, word or phrase."""
        if not 0 < edge < len(self.text):
            return False
        left, right = sort_of(self.text[edge - 1]), sort_of(self.text[edge])
        if self.has_gap(edge):
            return left == right == "digit" and self.gap(edge) in _IN_NUMBER
        return left == right or right == "mark" or (left == "mark" and right != "digit")

    def _end_offset(self, position: int) -> int:
        if position <= 0:
            return 0
        last = self.offset(position - 1)
        mark = self.text[position - 1] == _UNREAD and UNREADABLE.match(self.raw, last)
        return mark.end() if mark else last + 1


def hits(text: str, wanted: str) -> Iterator[int]:
    at = text.find(wanted) if wanted else -1
    while at >= 0:
        yield at
        at = text.find(wanted, at + 1)


def whole_occurrences(letters: Letters, value: str) -> Iterator[Span]:
    """Yields where a value's letters stand, but for inside a longer number or a longer spaced word."""
    wanted = letters_of(value)
    for start in hits(letters.text, wanted):
        end = start + len(wanted)
        if not any(
            letters.runs_on(edge) and sort_of(letters.text[edge]) != "unspaced" for edge in (start, end)
        ):
            yield start, end
