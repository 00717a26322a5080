"""Splits an answer's Markdown into items. Each step takes its items out, and leaves spaces in their place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ocrlab.scoring.pages.items import INLINE, Item, ItemKind
from ocrlab.scoring.pages.latex import DOLLARS, PARENTHESES, blank, collapse, replace_spans, sub_closed
from ocrlab.scoring.pages.markup import CLOSE, OPEN, TEXT, tokenise
from ocrlab.scoring.pages.split.formulas import is_trivial, rescue, take_formulas
from ocrlab.scoring.pages.split.tables import blank_latex_tables, take_html_tables, take_pipe_tables

_FENCES = [
    re.compile(fence, re.MULTILINE) for fence in ("^```markdown\n?", "^```html\n?", "^```latex\n?", "```\n?$")
]
_FILLER = re.compile("(_{4})_+|( {4}) +")
_BLOCK_BREAK = re.compile(r"(\n\s*\n)")
_DESCRIPTIONS = ("the image ", "the figure ", "the diagram ", "diagram:", "[diagram:", "[image:", "qr code ")
_CODE = re.compile(r"```\w+\n(.*?)```", re.DOTALL)

_WRAPPERS = [
    re.compile(rf"\\({name})\{{([^}}]*)\}}") for name in (r"title\s*", r"text\s*", "section", r"section\*")
]
_DIVISION = re.compile(r"<(?:div|dir)\b", re.IGNORECASE)


@dataclass(frozen=True)
class SplitMarkdown:
    """These are an answer's items, in the order of their offsets."""

    items: list[Item]  # by start
    has_latex_table: bool

    def of_kind(self, kind: ItemKind) -> list[Item]:
        return [item for item in self.items if item.kind is kind]

    def mixed(self) -> list[Item]:
        """Return the text and formulas in the order of their offsets, with the inline formulas last."""
        items = [item for item in self.items if item.kind in (ItemKind.TEXT, ItemKind.FORMULA)]
        return sorted(
            items, key=lambda item: (item.category == INLINE, item.start, item.kind != items[0].kind)
        )


def split_markdown(markdown: str) -> SplitMarkdown:
    text, items = _take_images(markdown.replace("\r\n", "\n").replace("\r", "\n"))
    tidied = _tidy(text)
    text = blank_latex_tables(tidied)
    has_latex_table = text != tidied
    for take in (take_html_tables, take_formulas, take_pipe_tables, _take_code):
        text, taken = take(text)
        items += taken
    items += paragraphs(text)
    # Q4: the text changed length between the steps, and yet their offsets are compared.
    items.sort(key=lambda item: item.start)
    return SplitMarkdown([item for item in items if not is_trivial(item)], has_latex_table)


def _take_images(text: str) -> tuple[str, list[Item]]:
    """Blank the images, and return the formulas that their alt texts hold."""
    images = list(_images(text))
    items = [item for start, end, alt in images for item in rescue(alt, "image_formula", start, end)]
    return blank(text, ((start, end) for start, end, _ in images)), items


def _images(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, the end and the alt text of each `![alt](target)`."""
    offset = 0
    for line in text.split("\n"):
        end = 0
        while (
            (start := line.find("![", end)) >= 0
            and (middle := line.find("](", start + 2)) >= 0
            and (end := line.find(")", middle + 2) + 1)
        ):
            yield offset + start, offset + end, line[start + 2 : middle]
        offset += len(line) + 1


def _tidy(text: str) -> str:
    """Remove code fences and document tags, and shorten long runs of spaces or underscores."""
    for fence in _FENCES:
        text = fence.sub("", text)
    text = _FILLER.sub(lambda run: run[1] or run[2], text)
    for tag in ("<html>", "</html>", "<body>", "</body>"):
        text = text.replace(tag, "")
    return "".join(map(_without_formulas_if_description, _BLOCK_BREAK.split(text)))


def _without_formulas_if_description(block: str) -> str:
    """Remove the math delimiters from a model's description of a figure, so that it supplies no formula."""
    if len(opening := collapse(block).lower()) >= 24 and opening.startswith(_DESCRIPTIONS):
        for pair in (PARENTHESES, DOLLARS):
            block = replace_spans(block, (pair,), lambda span: span.body)
    return block


def _take_code(text: str) -> tuple[str, list[Item]]:
    """Take out fenced code. `_tidy` has removed most closing fences, so most code stays in the text."""
    items = [Item(ItemKind.TEXT, "code", found[1].strip(), *found.span()) for found in _CODE.finditer(text)]
    return blank(text, ((item.start, item.end) for item in items)), items


def paragraphs(text: str) -> Iterator[Item]:
    """Yield the text that the other steps left, as paragraphs and the formulas that those look like."""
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
            yield Item(ItemKind.TEXT, "text_block", content, start, end)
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
