"""Gives Unicode's normal forms in time that grows with the text's length, and not with its square."""

import re
import unicodedata
from itertools import groupby
from typing import Literal

# No combining mark is a word character, and only these two letters decompose into one.
_LONG_RUN = re.compile(r"(?:[^\w\x00-\xff]|[\uff9e\uff9f]){32,}")


def normal_form(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Return what `unicodedata.normalize` does. It sorts marks by insertion, so sort long runs first."""
    if unicodedata.is_normalized(form, text):
        return text
    apart: Literal["NFD", "NFKD"] = "NFD" if form == "NFC" else "NFKD"

    def in_order(run: re.Match[str]) -> str:
        parts = "".join(unicodedata.normalize(apart, character) for character in run[0])
        groups = groupby(parts, lambda part: unicodedata.combining(part) > 0)
        return "".join(part for _, group in groups for part in sorted(group, key=unicodedata.combining))

    return unicodedata.normalize(form, _LONG_RUN.sub(in_order, text))
