"""Converts the HTML with boxes that Chandra and Qwen-VL write."""

import re

from ocrlab.scoring.clean.markdown import display_formula, heading, paragraphs, unescape_html, unfenced

_START = re.compile(
    r"\s*+(?:```(?:html)?\s*+)?(?:(?:<html>\s*+)?<body>|<html>|<\w++ [^<>]*?data-(?:bbox|label)=)"
)
_CHANDRA = re.compile(r"\s*+(?:```(?:html)?\s*+)?<div [^<>]*?data-label=")
_BLOCKS = frozenset(["html", "body", "div", "p", "ol", "ul", "hr", "pre", "address", "blockquote", "center"])
_HEADINGS = frozenset(f"h{level}" for level in range(1, 7))
_TABLE_PARTS = frozenset(["table", "thead", "tbody", "tfoot", "tr", "td", "th", "br", "sup", "sub"])
_OTHERS = "li|caption|math|img|input|a|b|i|u|s|em|strong|del|span|small|big|code|label|font|chem"
# Qwen-VL does not escape its text, so only a known name with well-formed attributes is a tag.
_TAG = re.compile(
    rf"<(/?)({'|'.join(sorted(_BLOCKS | _HEADINGS | _TABLE_PARTS))}|{_OTHERS})"
    r"""((?:\s++(?:[\w-]++=(?:"[^"]*+"|'[^']*+'|[^\s<>]++)|checked|disabled))*+)\s*+/?>"""
)
_CUT_TAG = re.compile(r"<(?:/?[a-z][^<>]*+|/)?\Z|&#?\w{0,8}\Z")
_SPAN = re.compile(r""" (?:row|col)span=["']?\d+["']?""")
_PICTURE = re.compile(r"""class=["'](?:image caption|chart|music sheet|chemical formula)["']""")
_FORMULA = re.compile(r"""class=["']formula["']""")


def chandra_html(text: str) -> str:
    return _markdown(text) if "data-label=" in text and _CHANDRA.match(text) else text


def qwen_html(text: str) -> str:
    return _markdown(text) if "data-bbox=" in text and _START.match(text) else text


def _markdown(html: str) -> str:
    first, *parts = _TAG.split(_CUT_TAG.sub("", unfenced(html)))
    page = _Page()
    page.add_text(first)
    for slash, name, attributes, text in zip(*(parts[at::4] for at in range(4)), strict=True):
        page.add_tag(name, attributes, opens=not slash)
        page.add_text(text)
    return page.finish()


class _Page:
    """Gathers Markdown blocks from a run of tags and texts. Tables stay HTML."""

    def __init__(self) -> None:
        self._blocks: list[str] = []
        self._pieces: list[str] = []  # of the block that is being read
        self._level = 0  # of its heading
        self._tables = self._divs = 0  # how many are open
        self._picture_div = self._formula_div = 0  # the depth of the one that is open
        self._math = ""  # the delimiter of the formula that is open
        self._caption = 0  # the piece at which a table's open caption starts
        self._is_code = False

    def add_text(self, text: str) -> None:
        if self._picture_div:
            return
        if not (self._is_code or self._math or self._formula_div):
            text = re.sub(r"\s+", " ", text)
        self._pieces.append(text if self._tables else unescape_html(text))

    def add_tag(self, name: str, attributes: str, opens: bool) -> None:
        if name == "math":
            delimiter = "$$" if "block" in attributes and not self._tables else "$"
            self._pieces.append(delimiter.replace("$$", "\n$$\n") if opens else self._math)
            self._math = self._pieces[-1] if opens else ""
        elif name == "table" or self._tables:
            self._add_to_table(name, attributes, opens)
        elif name == "br" or (name == "li" and opens):
            self._pieces.append("\n")
        elif name == "input" and re.search("checkbox|radio", attributes):
            self._pieces.append("☑" if "checked" in attributes else "☐")
        elif name in _BLOCKS or name in _HEADINGS:
            self._end_block()
            self._level = int(name[1]) if opens and name in _HEADINGS else 0
            self._is_code = opens and name == "pre"
            if name == "div":
                self._count_div(attributes, opens)

    def finish(self) -> str:
        self._pieces += [self._math, "</table>" * self._tables]
        self._end_block()
        return paragraphs(self._blocks)

    def _add_to_table(self, name: str, attributes: str, opens: bool) -> None:
        if name == "table" and opens:
            if not self._tables:
                self._end_block()
            self._tables += 1
        if not self._tables or self._picture_div:
            self._tables = 0
        elif name == "caption" and opens:
            self._caption = len(self._pieces)
        elif name == "caption" and self._caption:  # it becomes a paragraph before the table
            self._blocks.append(unescape_html("".join(self._pieces[self._caption :])))
            del self._pieces[self._caption :]
            self._caption = 0
        elif name in _TABLE_PARTS:
            self._pieces.append(f"<{name}{''.join(_SPAN.findall(attributes))}>" if opens else f"</{name}>")
        elif name in _BLOCKS or name == "li":
            self._pieces.append(" ")
        if name == "table" and not opens and self._tables:
            self._tables -= 1
            if not self._tables:
                self._end_block()

    def _count_div(self, attributes: str, opens: bool) -> None:
        if opens:
            self._divs += 1
            if not self._picture_div and _PICTURE.search(attributes):
                self._picture_div = self._divs
            if not self._formula_div and _FORMULA.search(attributes):
                self._formula_div = self._divs
        elif self._divs:
            if self._picture_div == self._divs:
                self._picture_div = 0
            if self._formula_div == self._divs:
                self._formula_div = 0
            self._divs -= 1

    def _end_block(self) -> None:
        block = "".join(self._pieces)
        self._pieces.clear()
        if not block.strip():
            return
        if self._formula_div:
            block = display_formula(block)
        elif self._level:
            block = heading(block, self._level)
        elif self._is_code:
            block = f"```\n{block}\n```"
        else:
            block = "\n".join(filter(None, map(str.strip, block.split("\n"))))
        self._blocks.append(block)
