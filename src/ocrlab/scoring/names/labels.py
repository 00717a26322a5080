"""The words that introduce values, such as 甲方 in 甲方：王建國, and the ways in which answers dress them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from ocrlab.scoring.names.letters import Letters, without_markup
from ocrlab.scoring.names.place import COLONS

Labels = Mapping[str, str]  # a label's letters, and the label to write for them

LONGEST_LABEL = 60  # characters, with its markup

_COLON = re.compile(r"[:：][ \t]*(?=\S)")
_PARTING = re.compile(r"([\n:：|,，;；。])")
_BULLET = re.compile(r"\A\s*(?:[-#>]+|\d{1,2}[.)、])")
_REMARK = r"[(（][^()（）\n]{1,30}[)）]"
_MARKS = r"(?:[ \t*\"']|</?(?:b|strong)>)*"
_CLOSE = r"[:：|]|</t[dh]>"
_OF_A_NAME = r"(?:的|'s)?(?:姓名|名[稱称字]|(?:full )?name)"
_DRESSING_INITIALS = "的姓名是为"
_CLOSED = re.compile(rf"{_MARKS}(?:{_CLOSE})")
_DRESSING = re.compile(
    rf"{_MARKS}{_REMARK}(?={_MARKS}(?:{_CLOSE}|\n[^:：\n]+$))"  # 甲方（出租人）：
    rf"|[\s*\"':：{{-]*(?P<word>{_OF_A_NAME})(?={_CLOSED.pattern})"  # 甲方姓名：
    rf"|{_MARKS}(?:[是為为]|(?<= )is(?= ))",  # 甲方是王建國
    re.IGNORECASE | re.MULTILINE,
)


class Edit(NamedTuple):
    start: int
    end: int
    text: str


@lru_cache(maxsize=4096)
def letters_of(word: str) -> str:
    return Letters(word).text


def written_labels(text: str) -> dict[int, str]:
    """Each label that has a colon and then a value, by the value's offset."""
    labels = {}
    for colon in _COLON.finditer(text):
        *earlier, lead = _PARTING.split(text[max(colon.start() - LONGEST_LABEL, 0) : colon.start()])
        words = _BULLET.sub("", without_markup(lead)).split()
        # After another label's colon, all but the last word is that label's value.
        follows_label = bool(earlier) and earlier[-1] in COLONS
        label = " ".join(words[-1:] if follows_label else words)
        if len(letters_of(label)) > 1 and not label.isdecimal():
            labels[colon.end()] = label
    return labels


def without_remark(label: str) -> str:
    return re.sub(_REMARK, "", label)


def mentions(letters: Letters, labels: Iterable[str]) -> list[re.Match[str]]:
    """Where labels stand by themselves, or before a word that may dress them. The rest is running text."""
    known = "|".join(map(re.escape, sorted(filter(None, labels), key=len, reverse=True)))
    return [
        mention
        for mention in (re.finditer(known, letters.text) if known else ())
        if letters.has_gap(mention.end()) or letters.text[mention.end()] in _DRESSING_INITIALS
    ]


def undress(answer: Letters, labels: Labels, printed: str = "") -> Iterator[Edit]:
    """Edits that leave each label as `labels` has it. What is in the `printed` letters is no dressing."""
    done = 0
    for mention in mentions(answer, labels):
        start, end = answer.offset(mention.start()), answer.offset(mention.end() - 1) + 1
        if start < done:
            continue
        dressing = _DRESSING.match(answer.raw, end)
        if dressing and (
            mention[0] + letters_of(dressing[0]) in printed
            or (dressing["word"] and letters_of(dressing["word"]) in labels)
        ):
            continue
        done, label = dressing.end() if dressing else end, labels[mention[0]]
        is_label = answer.has_gap(mention.start()) and _CLOSED.match(answer.raw, done)
        if is_label and letters_of(label) != mention[0]:
            yield Edit(start, done, label)
        elif dressing:
            yield Edit(end, done, " ")


def edited(text: str, edits: list[Edit]) -> str:
    """The edits are in order, and do not overlap."""
    pieces, done = [], 0
    for start, end, replacement in edits:
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])
