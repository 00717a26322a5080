"""Puts each caption, such as 甲方 in 甲方：王建國, plainly before its value.

Answers dress captions, as in `**甲方（出租人）**是`, or set them above their values in a table's heading.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import NamedTuple

from ocrlab.scoring.names.fields import Field, Span
from ocrlab.scoring.names.letters import COLONS, Letters, letters_of, without_markup

Captions = Mapping[str, str]  # a caption's letters, and the caption to write for them

LONGEST_CAPTION = 60  # characters, with its markup

_COLON = re.compile(r"[:：](?:[ \t]*(?=\S)|\s++(?=[^\n:：]++$))", re.MULTILINE)  # the value may be below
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

Cells = list[re.Match[str]]

_ROW = re.compile(r"<tr\b[^<>]*>(?:[^<]|<(?!/?tr\b))*+|(?:[^\n<]|<(?!tr\b))++")
_RULE = re.compile(r"[\s|:-]*")
_HTML_CELL = re.compile(r"(?<=>)(?:[^<]|<(?!/?t[dh]\b))*+(?=</t[dh]>)")
_RULED_CELL = re.compile(r"[^|\t]+")
_PLAIN_CELL = re.compile(r"(?:[^\s,，]|(?<=\d),(?=\d))+")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def written_captions(text: str) -> dict[int, str]:
    """Returns each caption that has a colon and then a value, by the value's offset."""
    captions = {}
    for colon in _COLON.finditer(text):
        *earlier, lead = _PARTING.split(text[max(colon.start() - LONGEST_CAPTION, 0) : colon.start()])
        words = _BULLET.sub("", without_markup(lead)).split()
        # After another caption's colon, all but the last word is that caption's value.
        follows_caption = bool(earlier) and earlier[-1] in COLONS
        caption = " ".join(words[-1:] if follows_caption else words)
        if len(letters_of(caption)) > 1 and not caption.isdecimal():
            captions[colon.end()] = caption
    return captions


def without_remark(caption: str) -> str:
    return re.sub(_REMARK, "", caption)


def mentions(letters: Letters, captions: Iterable[str]) -> list[re.Match[str]]:
    """Finds where captions stand by themselves, or before a word that may dress them."""
    known = "|".join(map(re.escape, sorted(filter(None, captions), key=len, reverse=True)))
    return [
        mention
        for mention in (re.finditer(known, letters.text) if known else ())
        if letters.has_gap(mention.end()) or letters.text[mention.end()] in _DRESSING_INITIALS
    ]


def undress(answer: Letters, captions: Captions, printed: str = "") -> Iterator[Edit]:
    """Yields edits that leave each caption as `captions` has it. What `printed` has is no dressing."""
    done = 0
    for mention in mentions(answer, captions):
        start, end = answer.offset(mention.start()), answer.offset(mention.end() - 1) + 1
        if start < done:
            continue
        dressing = _DRESSING.match(answer.raw, end)
        if dressing and (
            mention[0] + letters_of(dressing[0]) in printed
            or (dressing["word"] and letters_of(dressing["word"]) in captions)
        ):
            continue
        done, caption = dressing.end() if dressing else end, captions[mention[0]]
        is_caption = answer.has_gap(mention.start()) and _CLOSED.match(answer.raw, done)
        if is_caption and letters_of(caption) != mention[0]:
            yield Edit(start, done, caption)
        elif dressing:
            yield Edit(end, done, " ")


def edited(text: str, edits: list[Edit]) -> str:
    """Applies edits that are in order and do not overlap."""
    pieces, done = [], 0
    for start, end, replacement in edits:
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])


def caption_cells(letters: Letters, captions: Captions, other: Letters | None = None) -> Iterator[Edit]:
    """Yields edits that move each heading into its cells, unless the `other` text has it as a line."""
    if not _has_captions_side_by_side(letters, captions):
        return
    printed = {other.text[start:end] for start, end in pairwise(other.line_starts)} if other else set()
    lines = [line for line in _ROW.finditer(letters.raw) if not _RULE.fullmatch(without_markup(line[0]))]
    place = 0
    while place < len(lines):
        heading, body, size = _across(lines, place, captions) or _down(lines, place, captions)
        if body and "".join(letters_of(cell[0]) for cell in heading) not in printed:
            yield Edit(heading[0].start(), heading[-1].end(), "")
            for row in body:
                for caption, cell in zip(heading, row, strict=True):
                    yield Edit(
                        cell.start(), cell.start(), f" {_caption(caption, captions) or caption[0].strip()}："
                    )
        place += max(size, 1)


def _has_captions_side_by_side(letters: Letters, captions: Captions) -> bool:
    """Rules out most texts, far quicker than splitting them into cells."""
    return any(
        first.end() == second.start() or letters.gap(first.end()).strip(" *") in ("(", "（")
        for first, second in pairwise(mentions(letters, captions))
    )


def _across(
    lines: list[re.Match[str]], place: int, captions: Captions
) -> tuple[Cells, list[Cells], int] | None:
    """Returns a row of captions, the rows under it, and how many lines they take."""
    heading = _cells(lines[place])
    known = [bool(_caption(cell, captions)) for cell in heading]
    # In `| 甲方 | 王建國 | 乙方 | 李淑芬 |` no two captions are side by side.
    if not any(map(all, pairwise(known))) or (heading[0].re is _PLAIN_CELL and not all(known)):
        return None
    below = (_cells(lines[later]) for later in range(place + 1, len(lines)))
    body = list(takewhile(lambda row: len(row) == len(heading) and not _caption(row[0], captions), below))
    return heading, body, 1 + len(body)


def _down(lines: list[re.Match[str]], place: int, captions: Captions) -> tuple[Cells, list[Cells], int]:
    """Finds captions on lines of their own and then as many values, as in a form read by column."""
    below = (lines[later] for later in range(place, len(lines)))
    heading = list(takewhile(lambda line: _caption(line, captions), below))
    size = len(heading)
    values = lines[place + size : place + 2 * size]
    if len(values) == size > 1 and not any(
        COLONS & set(line[0]) or _caption(line, captions) for line in values
    ):
        return heading, [values], 2 * size
    return heading, [], size


def _cells(line: re.Match[str]) -> Cells:
    if line[0].startswith("<tr"):
        cell = _HTML_CELL
    else:
        cell = _RULED_CELL if "|" in line[0] or "\t" in line[0] else _PLAIN_CELL
    cells = list(cell.finditer(line.string, line.start(), line.start() + len(line[0].rstrip())))
    # After a tag that ends a cell's text, such as </b>, the pattern matches once more, on nothing.
    return cells[:1] + [it for before, it in pairwise(cells) if it.start() > before.end()]


def _caption(cell: re.Match[str], captions: Captions) -> str | None:
    if len(cell[0]) > LONGEST_CAPTION:
        return None
    return captions.get(letters_of(cell[0])) or captions.get(letters_of(without_remark(cell[0])))


def restate(answer: Letters, captions: Captions, reference: Letters | None = None) -> Letters:
    """Puts each value right after its plain caption, but for what the reference has too."""
    if edits := list(caption_cells(answer, captions, reference)):
        answer = Letters(edited(answer.raw, edits))
    edits = list(undress(answer, captions, reference.text if reference else ""))
    return Letters(edited(answer.raw, edits)) if edits else answer


def captions_of(reference: str, fields: Sequence[Field]) -> Captions:
    """A caption also goes by its field's name and without its remark, where that is not ambiguous."""
    written = written_captions(reference)
    others = defaultdict(set)
    for caption in written.values():
        others[letters_of(without_remark(caption))].add(caption)
    for field in fields:
        for start, _ in field.spans:
            if start in written:
                others[letters_of(field.name)].add(written[start])
    unambiguous = {other: min(captions) for other, captions in others.items() if len(captions) == 1}
    return unambiguous | {letters_of(caption): caption for caption in written.values()}


def restate_both(
    reference: Letters, fields: Sequence[Field], answer: Letters
) -> tuple[Letters, Sequence[Field], Letters]:
    """Brings the captions of a label's text and an answer into line. No value is ever changed."""
    reference, fields = _restate_reference(reference, fields, answer)
    return reference, fields, restate(answer, captions_of(reference.raw, fields), reference)


def _restate_reference(
    reference: Letters, fields: Sequence[Field], answer: Letters
) -> tuple[Letters, Sequence[Field]]:
    """Restates a table that the answer gives as captions and values."""
    raw = reference.raw
    given = written_captions(answer.raw).values()
    captions = {letters_of(caption): caption for caption in given if letters_of(caption) in reference.text}
    edits = list(caption_cells(reference, captions, answer))
    spans = [span for field in fields for span in field.spans]
    if not edits or any(start < last and first < end for start, end, _ in edits for first, last in spans):
        return reference, fields

    def moved(span: Span) -> Span:
        shift = sum(len(text) - (end - start) for start, end, text in edits if end <= span[0])
        return span[0] + shift, span[1] + shift

    return Letters(edited(raw, edits)), [replace(it, spans=tuple(map(moved, it.spans))) for it in fields]
