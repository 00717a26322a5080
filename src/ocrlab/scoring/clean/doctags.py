"""Converts Docling's DocTags, and the OTSL tables that other models write too."""

import re
from html import escape

from ocrlab.scoring.clean.markdown import (
    Cell,
    display_formula,
    heading,
    html_table,
    outside_code,
    paragraphs,
    without_cut_tag,
)

_CELL = "fcel|ecel|lcel|ucel|xcel|ched|rhed|srow"
_POSITION = re.compile(f"<({_CELL})>")
_GRID = re.compile(rf"^[ \t]*+(?:<(?:{_CELL})>.*?(?:<nl>|\Z)(?:\s*+(?=<(?:{_CELL})>))?)++", re.M | re.DOTALL)
_MOST_PADDED = 100_000  # positions; padding one endless row among many would take quadratic time

_LEAF = (
    r"text|paragraph|title|section_header(?:_level_\d)?|caption|footnote|page_header|page_footer|reference"
    r"|handwritten_text|checkbox_selected|checkbox_unselected|formula|code|list_item|(?:key|value)_\d++"
)
_GROUP = "doctag|ordered_list|unordered_list|inline|page_break"
_ANY = f"{_LEAF}|{_GROUP}|otsl|picture|chart|form|key_value_region|document_index"
_START = re.compile(rf"\s*+(?:<doctag>(?! \w)|<otsl><|(?:<(?:{_ANY})>\s*+)*+<loc_\d++>(?:<|\Z))")
_LOCS = r"(?:<loc_\d++>)"
_ELEMENT = re.compile(
    rf"<(?:picture|chart)>{_LOCS}*+(?:<(?!(?:{_ANY}|{_CELL})>)[a-z_]++>)*+"
    # Content is not escaped, so only its own closing tag, or what is surely the next element, ends it.
    rf"|<(?P<leaf>{_LEAF})>{_LOCS}*+(?P<content>.*?)"
    rf"(?:</(?P=leaf)>|(?=<(?:{_ANY})><loc_|\n<(?:{_ANY})>|</?(?:{_GROUP})>|\Z))"
    rf"|(?P<grid><(?:{_CELL})>.*?)(?:<caption>(?P<caption>.*?))?(?:</(?:otsl|chart|picture)>|\Z)"
    rf"|<(?P<tag>/?(?:{_ANY}))>|{_LOCS}++",
    re.DOTALL,
)
_INNER_TAGS = re.compile(rf"(?:</?(?:{_ANY})>|{_LOCS}|<link_\d++>)++")
_LANGUAGE = re.compile(r"\A<_([^<>]*)_>")


def doctags(text: str) -> str:
    if not _START.match(text):
        return text
    text = without_cut_tag(text)
    blocks: list[list[str]] = []  # the pieces of each paragraph
    position, inline = 0, False
    for element in _ELEMENT.finditer(text):
        # A server that drops special tokens leaves text between the coordinates, in no element.
        pieces = [text[position : element.start()], *_markdown(element, inline)]
        position = element.end()
        if inline:
            blocks[-1] += pieces
        else:
            blocks += ([piece] for piece in pieces)
        if element["tag"] in ("inline", "/inline", "/list_item", "page_break"):
            inline = element["tag"] == "inline"
            blocks.append([])
    blocks.append([text[position:]])
    return paragraphs(" ".join(filter(None, map(str.strip, block))) for block in blocks)


def _markdown(element: re.Match[str], inline: bool) -> list[str]:
    if element["grid"]:
        caption, grid = (_INNER_TAGS.sub(" ", element[part] or "") for part in ("caption", "grid"))
        return [caption, _table(grid)]
    if not (name := element["leaf"]) or not (content := element["content"].strip()):
        return []
    if name == "formula":
        return [f"${content}$" if inline else display_formula(content)]
    if name == "code":
        code = _LANGUAGE.sub("", element["content"])
        return [code if inline else f"```\n{code}\n```"]
    if name == "title":
        return [heading(content, 1)]
    if name.startswith("section_header"):
        return [heading(content, 1 + int(name[-1]) if name[-1].isdigit() else 2)]
    return [re.sub(r"<link_\d++>", "", content)]


def otsl_tables(text: str) -> str:
    """Turns each OTSL grid that starts a line into an HTML table."""
    if not _POSITION.search(text):
        return text
    return outside_code(text, lambda part: _GRID.sub(_converted_grid, part))


def _converted_grid(grid: re.Match[str]) -> str:
    if "<nl>" not in grid[0] and re.match(r"\s*<\w+>(?: |\Z)", grid[0]):
        return grid[0]  # a sentence about the token
    return _table(without_cut_tag(grid[0]))


def _table(grid: str) -> str:
    lines = [parts for line in grid.split("<nl>") if (parts := _POSITION.split(line)[1:])]
    width = max(map(len, lines), default=0) // 2
    if width * len(lines) > _MOST_PADDED:
        width = 0
    rows: list[list[Cell]] = []
    above: dict[int, Cell] = {}  # by its first column, each cell that reaches the row before
    for parts in lines:
        parts.extend(["ecel", ""] * (width - len(parts) // 2))
        row: list[Cell] = []
        reaching: dict[int, Cell] = {}
        for column, (token, content) in enumerate(zip(parts[::2], parts[1::2], strict=True)):
            if token == "ucel" and column in above:
                reaching[column] = above[column]
                above[column].rows += 1
            elif token == "lcel" and row:
                row[-1].columns += 1
            elif token != "xcel":
                reaching[column] = Cell(escape(content.strip(), quote=False))
                row.append(reaching[column])
        rows.append(row)
        above = reaching
    return html_table(rows)
