"""Text is compared by its word characters alone, with short inline formulas spelt out."""

import re
from collections.abc import Callable
from functools import lru_cache

from ocrlab.scoring.pages.latex import DOLLARS, PARENTHESES, uncircle
from ocrlab.scoring.pages.normalise.plain import to_plain
from ocrlab.scoring.pages.scan import Span, replace_spans

_ESCAPE = re.compile(r"\\[\\_&%^]")
_MATH_MARK = re.compile(r"[\\^_]")
_STRUCTURE = re.compile(r"\\(?:begin\{|end\{|array|matrix|tabular|cases|align|\\)|&")
_NOT_WORD = re.compile(r"[^\w\u4e00-\u9fff]+")
_LONGEST_SPELT_OUT = 128


def normalise_text(text: str) -> str:
    text = uncircle(flatten(text))
    # Q1: "and/not" loses its "n". Punctuation never counts; case and full-width forms do.
    for deleted in ("\\t", "\\n", "\t", "\n", "/t", "/n"):
        text = text.replace(deleted, "")
    return _NOT_WORD.sub("", text)


@lru_cache(maxsize=4096)
def flatten(text: str) -> str:
    return replace_inline_formulas(uncircle(text), _spell_out)


def replace_inline_formulas(text: str, replacement: Callable[[Span], str]) -> str:
    if "$" not in text and r"\(" not in text:
        return text
    return "\n".join(replace_spans(line, (DOLLARS, PARENTHESES), replacement) for line in text.split("\n"))


def _spell_out(span: Span) -> str:
    body = _ESCAPE.sub("", span.body).strip()
    if (
        not _MATH_MARK.search(body)
        or len(body) > _LONGEST_SPELT_OUT
        or body.count("{") != body.count("}")
        or _STRUCTURE.search(body)
    ):
        return span.opener + span.body + ("$" if span.opener == "$" else r"\)")
    return to_plain(body).strip()
