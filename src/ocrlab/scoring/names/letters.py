"""A text as its letters alone, so that layout, markup, width and script do not disturb an alignment."""

import html
import re
import sys
from bisect import bisect_left, bisect_right
from functools import cached_property
from itertools import accumulate

import numpy as np

from ocrlab.scoring.explain import UNREADABLE, narrow, simplified

_MARKUP = re.compile(
    r"</?[A-Za-z][A-Za-z0-9]*(?:\s[^<>]{0,200})?/?>|&(?:nbsp|e[nm]sp);"
    r"|<\|/?[a-z_]+\|>|<loc_\d+>"  # models' own tokens
    r"|\\[a-z]+(?=\{)|\\n(?![a-z])"  # a TeX command; a line break left escaped
)
_ESCAPED_MARK = re.compile(r"&(?:amp|lt|gt|quot|apos|#0?3[49]|#x2[27]);")
_LIST_NUMBER = re.compile(r"\n\d{1,2}[.)] (?!\d+[.,])")
_EMPHASIS = re.compile(r"[*`\\\u200b\ufeff]|__|~~")
# These count as letters, or 1,200 would be found in 1,200,000 and in -1,200.
_IN_NUMBER = re.compile(r"[-−.,/](?=\d)(?:(?<=\d.)|(?<=[-−])(?<!-.))")
_ALPHABETIC = re.compile(r"[\0-\u052f\u1e00-\u1fff]*")  # Latin, Greek and Cyrillic
_UNREAD, NUMBER_MARK = "\ufffd", "\ue000"


def _fold(character: str) -> str:
    if character in (_UNREAD, NUMBER_MARK, "\n"):
        return character
    return simplified(narrow(character).lower()[0]) if character.isalnum() else " "


_FOLDED = np.zeros(sys.maxunicode + 1, "<u4")  # filled as characters are met


def _folded(text: str) -> str:
    """On a page of Chinese this is far quicker than `str.translate`."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    for code in set(codes[_FOLDED[codes] == 0].tolist()):
        _FOLDED[code] = ord(_fold(chr(code)))
    return str(_FOLDED[codes].tobytes(), "utf-32-le")


def _blanked(markup: re.Match[str]) -> str:
    return "\n".join(" " * len(line) for line in markup[0].split("\n"))


def without_markup(text: str) -> str:
    return _ESCAPED_MARK.sub(lambda mark: html.unescape(mark[0]), _EMPHASIS.sub("", _MARKUP.sub("", text)))


def is_alphabetic(letters: str) -> bool:
    """Whether the script puts spaces between words."""
    return bool(_ALPHABETIC.fullmatch(letters))


class Letters:
    """`text` holds the folded letters; positions are in it. `raw` is the text as given."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        marked = UNREADABLE.sub(lambda mark: _UNREAD.ljust(len(mark[0])), raw)
        for pattern in (_MARKUP, _ESCAPED_MARK, _LIST_NUMBER):
            marked = pattern.sub(_blanked, marked)
        self._lines = _folded(_IN_NUMBER.sub(NUMBER_MARK, marked))
        self._spaced = self._lines.replace("\n", " ")
        self.text = self._spaced.replace(" ", "")

    @cached_property
    def _word_ends(self) -> list[int]:
        return list(accumulate(map(len, self._spaced.split(" "))))

    @cached_property
    def _gaps(self) -> set[int]:
        return {0, *self._word_ends}

    @cached_property
    def line_starts(self) -> list[int]:
        """The first letter of each line, and the end of the text."""
        return [0, *accumulate(map(len, self._lines.replace(" ", "").split("\n")))]

    def has_gap(self, position: int) -> bool:
        return position in self._gaps

    def next_gap(self, position: int) -> int:
        return self._word_ends[min(bisect_right(self._word_ends, position), len(self._word_ends) - 1)]

    def previous_gap(self, position: int) -> int:
        index = bisect_left(self._word_ends, position)
        return self._word_ends[index - 1] if index else 0

    def position(self, offset: int) -> int:
        """How many letters stand before this offset of the raw text."""
        return offset - self._spaced.count(" ", 0, offset)

    def offset(self, position: int) -> int:
        """Where this letter is in the raw text."""
        return min(position + bisect_right(self._word_ends, position), len(self.raw))

    def gap(self, position: int) -> str:
        """What stands between this letter and the one before. The text's two ends are line breaks."""
        gap = self.raw[self._end_offset(position) : self.offset(position)]
        return gap if 0 < position < len(self.text) else f"{gap}\n"

    def written(self, start: int, end: int) -> str:
        """These letters as they were written, with what stands between them."""
        return self.raw[self.offset(start) : self._end_offset(end)]

    def line_start(self, position: int) -> int:
        return self.line_starts[bisect_right(self.line_starts, position) - 1]

    def line_end(self, position: int) -> int:
        return self.line_starts[bisect_right(self.line_starts, position)]

    def _end_offset(self, position: int) -> int:
        if position <= 0:
            return 0
        last = self.offset(position - 1)
        mark = self.text[position - 1] == _UNREAD and UNREADABLE.match(self.raw, last)
        return mark.end() if mark else last + 1
