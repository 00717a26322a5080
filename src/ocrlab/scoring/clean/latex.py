"""Converts the LaTeX tables and headings that Qwen-VL, GOT-OCR2 and Nougat write."""

import re
from html import escape

from ocrlab.scoring.clean.markdown import Cell, heading, html_table, outside_code, unfenced

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_OPTION = r"(?:\s*+\[[^\[\]]{0,20}\])?"
_BEGIN = rf"\\begin\s*+\{{tabular\}}{_OPTION}\s*+(?:{_GROUP}|\{{[^\n&\\]*+\Z|\Z)"
_END = r"\\end\s*+\{tabular\}"
_FLOAT = rf"\\(?:begin|end)\s*+\{{(?:table\*?|center)\}}{_OPTION}|\\centering\b"
_TABLE_START = re.compile(rf"^[ \t]*+(?:(?:{_FLOAT})[ \t]*+)*+{_BEGIN}", re.MULTILINE)
_FLOAT_LINE = re.compile(
    rf"^[ \t]*+(?:(?:{_FLOAT}|\\caption\s*+(?P<caption>{_GROUP})|\\label{_GROUP})[ \t]*+)++", re.MULTILINE
)
_FORMULA = r"\\\((?:[^\\]|\\[^()])*+\\\)|\$(?!\s)[^$\n]++(?<![\s\\])\$(?!\d)"
_ROW_END = r"\\\\(?:\[[\d.]++[a-z]{2}\])?|\\tabularnewline\b"
_STRUCTURE = re.compile(
    rf"{_FORMULA}|(?P<begin>{_BEGIN})|(?P<end>{_END})|(?P<row>{_ROW_END})|(?P<cell>&)"
    r"|(?P<open>\{|\\begin\b)|(?P<close>\}|\\end\b)|\\."
)
_RULE = (
    r"\\(?:hline|toprule|midrule|bottomrule)\b"
    r"|\\(?:cline|cmidrule)\s*+(?:\([lr]{1,2}\))?\s*+\{[^{}]*+\}"
)
_STYLE = (
    r"\\(?:text(?:bf|it|rm|sf|tt|sc|sl|up|normal)?|emph|underline|mbox|makecell|thead|shortstack)\b"
    rf"{_OPTION}\s*+|\\(?:bf|it|em|rm|bfseries|itshape|small|centering)\b\s*+"
)
_CELL_PART = re.compile(
    rf"(?P<formula>{_FORMULA})|{_RULE}|{_STYLE}|{_BEGIN}|{_END}|(?P<line>{_ROW_END})"
    rf"|\\multicolumn\s*+\{{\s*+(?P<columns>\d{{1,4}})\s*+\}}\s*+{_GROUP}\s*+"
    rf"|\\multirow{_OPTION}\s*+\{{\s*+(?P<rows>\d{{1,4}})\s*+\}}{_OPTION}\s*+(?:{_GROUP}|\*){_OPTION}\s*+"
    r"|\\(?P<escaped>[&%$_#{} ])|(?P<command>\\[A-Za-z]++\{)|(?P<brace>[{}])|(?P<text>[^\\${}]++|.)",
    re.DOTALL,
)
_CUT_COMMAND = re.compile(r"\\(?:[a-z]*+|(?:end|cline|multi[a-z]++)(?:\{[^{}]*+\}?){0,2})\Z")
_HEADING = re.compile(
    rf"^\\(title|author|section|subsection|subsubsection)\*?[ \t]*+({_GROUP}|\{{[^{{}}]*+\Z)", re.MULTILINE
)
_LEVELS = {"title": 1, "section": 2, "subsection": 3, "subsubsection": 4}


def mathpix_headings(text: str) -> str:
    def markdown(found: re.Match[str]) -> str:
        content = found[2][1:].removesuffix("}").strip()
        return heading(content, _LEVELS[found[1]]) if found[1] in _LEVELS else content

    return outside_code(text, lambda part: _HEADING.sub(markdown, part)) if "\\" in text else text


def latex_tables(text: str) -> str:
    """Turns each `tabular` that starts a line into an HTML table."""
    if "{tabular}" not in text:
        return text
    page = unfenced(text) if text.count("```") <= 2 and text.lstrip().startswith("```") else text
    converted = outside_code(text if "```" in page else page, _with_html_tables)
    return text if converted == page else converted


def _with_html_tables(text: str) -> str:
    parts, position = [], 0
    while start := _TABLE_START.search(text, position):
        rows, end = _read_rows(text, start.end())
        parts += [_without_floats(text[position : start.start()]), _table(rows)]
        position = end
    return "".join(parts) + _without_floats(text[position:]) if parts else text


def _without_floats(text: str) -> str:
    return _FLOAT_LINE.sub(lambda line: (line["caption"] or "")[1:-1], text)


def _read_rows(text: str, position: int) -> tuple[list[list[str]], int]:
    """Splits a table's body into the source of each cell, and says where the table ends."""
    rows: list[list[str]] = [[]]
    depth = inner_tables = 0
    for token in _STRUCTURE.finditer(text, position):
        kind = token.lastgroup
        if kind == "end" and not inner_tables:
            rows[-1].append(text[position : token.start()])
            return rows, token.end()
        if kind in ("begin", "end"):
            inner_tables += 1 if kind == "begin" else -1
        elif kind in ("open", "close"):
            depth = max(0, depth + (1 if kind == "open" else -1))
        elif kind and not depth and not inner_tables:
            rows[-1].append(text[position : token.start()])
            position = token.end()
            if kind == "row":
                rows.append([])
    rows[-1].append(_CUT_COMMAND.sub("", text[position:]))
    return rows, len(text)


def _table(sources: list[list[str]]) -> str:
    grid = [[_cell(source) for source in row] for row in sources]
    if len(grid[-1]) == 1 and not grid[-1][0].html:  # what follows the last `\\`
        grid.pop()
    rows = []
    covered: dict[int, tuple[int, int]] = {}  # by first column: the row and the column where a span ends
    for number, cells in enumerate(grid):
        row, column, span_end = [], 0, 0
        for cell in cells:
            last_row, last_column = covered.get(column, (0, 0))
            if number < last_row:
                span_end = last_column
            if cell.html or column >= span_end:  # any other is a `\multirow`'s placeholder
                row.append(cell)
                covered[column] = number + cell.rows, column + cell.columns
            column += cell.columns
        rows.append(row)
    return html_table(rows)


def _cell(source: str) -> Cell:
    cell = Cell("")
    lines: list[list[str]] = [[]]
    closers: list[str] = []  # what each open brace ends with: only an unknown command keeps its braces
    after_argument = False
    for part in _CELL_PART.finditer(source):
        kind, text = part.lastgroup, ""
        if kind in ("rows", "columns"):
            setattr(cell, kind, max(1, int(part[kind])))
        elif kind == "line":
            lines.append([])
        elif kind == "formula":
            text = part[0] if part[0][0] == "$" else f"${part[0][2:-2].strip()}$"
        elif kind == "command" or part[0] == "{":
            text = part[0] if kind == "command" or after_argument else ""
            closers.append("}" if text else "")
        elif kind == "brace":
            text = closers.pop() if closers else ""
        elif kind:
            text = part[kind]
        after_argument = kind == "brace" and text == "}"
        lines[-1].append(text)
    texts = (" ".join("".join(line).split()) for line in lines)
    cell.html = "<br>".join(escape(text, quote=False) for text in texts if text)
    return cell
