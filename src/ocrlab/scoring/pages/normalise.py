"""Gives the forms in which text, formulas and tables are compared."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from pylatexenc import latex2text, latexwalker

from ocrlab.scoring.pages.items import Item, ItemKind
from ocrlab.scoring.pages.latex import (
    COMMAND,
    DOLLARS,
    PARENTHESES,
    DelimitedSpan,
    collapse,
    delimited_bodies,
    group_ends,
    is_malformed,
    replace_spans,
    squeeze,
    sub_closed,
    uncircle,
    undelimit,
    untag,
)
from ocrlab.scoring.pages.markup import (
    CLOSE,
    COMMENT,
    OPEN,
    TEXT,
    VOID,
    HtmlToken,
    TagAttributes,
    tidy_space,
    tokenise,
)
from ocrlab.scoring.unicode_forms import normal_form

_WORD = re.compile("[A-Za-z]{3,}")
_MARK = re.compile("[{}$^_=&%#]")
_NOT_PROSE = re.compile(r"[{}$^_]|\\(?:frac|sqrt|left|right|begin|end|sum|int|alpha|beta)")

# pylatexenc warns of each odd macro in a model's answer.
logging.getLogger("pylatexenc").addHandler(logging.NullHandler())

_SYNTAX = latexwalker.get_default_latex_context_db()
_SPELLINGS = latex2text.get_default_latex_context_db()
# Version 2.10, the official one, drops `\ensuremath`. The other two would print the date.
_DROPPED = [latex2text.MacroTextSpec(name, "") for name in ("ensuremath", "today", "maketitle")]
_SPELLINGS.add_context_category("dropped", macros=_DROPPED, prepend=True)

_ESCAPE = re.compile(r"\\[\\_&%^]")
_MATH_MARK = re.compile(r"[\\^_]")
_STRUCTURE = re.compile(r"\\(?:begin\{|end\{|array|matrix|tabular|cases|align|\\)|&")
_NOT_WORD = re.compile(r"[^\w\u4e00-\u9fff]+")
_LONGEST_SPELT_OUT = 128

_INNER_FORMULA = re.compile(r"\\\[(.+?)(?<!\\)\\\]|\\\((.+?)(?<!\\)\\\)")
_THIN_SPACE = re.compile(r"\\[!,;:]")
_ALIGNMENT = re.compile(r"(?<!\\)&")
_LAYOUT = [re.compile(rf"\\{start}.*?\}}") for start in (r"hspace\{", r"begin\{", r"end\{", "arraycolsep")]
# Q2: meant for column specs, this also takes the denominator out of \frac{a}{c}.
_COLUMN_SPEC = re.compile(r"\{[lcr| ]+\}")
# Q2: these go as substrings and in this order, so \rightarrow becomes "arrow".
_STYLES = (
    r"\mathbf \mathrm \mathnormal \mathit \mathbb \mathcal \mathscr \mathfrak \mathsf \mathtt \textbf \text "
    r"\boldmath \boldsymbol \operatorname \bm \symbfit \mathbfcal \symbf \scriptscriptstyle \notag "
    r"\setlength \coloneqq \space \thickspace \thinspace \medspace \nobreakspace \negmedspace \quad \qquad "
    r"\enspace \substackw"
)
_DELETED = (*_STYLES.split(), " ", "$$", r"\left", r"\right", r"\displaystyle", r"\text")
_SIMPLE_GROUP = re.compile(r"\{([A-Za-z0-9.+-]+)\}")
_REPEATED_BRACE = re.compile(r"(?<=\{)\{+|(?<=\})\}+")
_SHORT_GROUP = re.compile(r"\{([^{}]{1,160})\}")
_OPERATOR = re.compile(r"[=+\-^_\[\]()]|\\\\")

_UNWRAPPED = {"thead", "tbody", "span"}
_SYMBOL_SPELLINGS = (
    r"\checkmark=√ \checked=√ \surd=√ \times=× \xmark=× \crossmark=× \pm=± \mp=∓ \alpha=α \beta=β \gamma=γ "
    r"\gama=γ \mu=μ \lambda=λ \theta=θ \eta=η \pi=π \rho=ρ \sigma=σ \omega=ω \delta=δ \Delta=Δ \epsilon=ε "
    r"\varepsilon=ε \phi=φ \varphi=φ \tau=τ \partial=∂ \varnothing=∅ \emptyset=∅ \sim=～ ✓=√ ✔=√ ☑=√ "
    r"✅=√ 🗸=√ ✗=× ✘=× ✕=× ✖=× ☒=× ❌=× ╳=× ⨯=× Ø=∅ ∼=～ 〜=～ \%=% \#=# \&=& \_=_"
)
_SYMBOLS = dict(spelling.split("=") for spelling in _SYMBOL_SPELLINGS.split())
_SYMBOL = re.compile("|".join(map(re.escape, _SYMBOLS)))
_DASHES = {"-", "–", "−", "－", "—"}
_TABLE_TAG = re.compile(r"<table\b[^>]*>")
_PRESENTATION = re.compile(r' (?:style|height|width|align|class)="[^"]*"')
_BODY_TAG = re.compile("</?tbody>")
_INLINE_TAG = re.compile("</?(?:sup|sub|span|div|p)>")
_SPACES = re.compile(r"\s+")

__all__ = ["normalise", "normalise_formula", "normalise_table", "normalise_text"]


@lru_cache(maxsize=8192)
def to_plain(latex: str) -> str:
    """Convert LaTeX to plain text, if the official evaluator would take the string for LaTeX."""
    latex = latex.strip()
    if _is_plain(latex) or is_malformed(latex):
        return latex
    try:
        return str(latex2text.LatexNodes2Text(_SPELLINGS).latex_to_text(latex, latex_context=_SYNTAX))
    except Exception:
        # pylatexenc fails in many ways on odd input, and the official evaluator then keeps the input.
        return latex


def _is_plain(text: str) -> bool:
    """Tell whether the text is prose with at most a few stray marks of LaTeX."""
    if not any(character in text for character in "\\{}$"):
        return True
    commands, words, marks = (len(pattern.findall(text)) for pattern in (COMMAND, _WORD, _MARK))
    is_prose = (
        len(text) >= 32
        and words >= 6
        and text.count(" ") >= 5
        and commands + sum(map(text.count, "&%#")) <= 2
        and not _NOT_PROSE.search(text)
    )
    return (
        is_prose
        or (commands == 0 and text.endswith("\\") and not text.endswith("\\\\"))
        or (commands == marks == 0 and "\\" in text)
        or (words >= 2 and commands == 0 and marks <= 1)
        or (words >= 4 and commands <= 1 and marks <= 2)
    )


def normalise_text(text: str) -> str:
    """Keep only a text's word characters, with its short inline formulas spelt out."""
    text = uncircle(flatten(text))
    # Q1: "and/not" loses its "n". Punctuation never counts; case and full-width forms do.
    for deleted in ("\\t", "\\n", "\t", "\n", "/t", "/n"):
        text = text.replace(deleted, "")
    return _NOT_WORD.sub("", text)


@lru_cache(maxsize=4096)
def flatten(text: str) -> str:
    """Replace a text's short inline formulas with plain text."""
    return replace_inline_formulas(uncircle(text), _spell_out)


def replace_inline_formulas(text: str, replacement: Callable[[DelimitedSpan], str]) -> str:
    if "$" not in text and r"\(" not in text:
        return text
    return "\n".join(replace_spans(line, (DOLLARS, PARENTHESES), replacement) for line in text.split("\n"))


def _spell_out(span: DelimitedSpan) -> str:
    body = _ESCAPE.sub("", span.body).strip()
    if (
        not _MATH_MARK.search(body)
        or len(body) > _LONGEST_SPELT_OUT
        or body.count("{") != body.count("}")
        or _STRUCTURE.search(body)
    ):
        return span.opener + span.body + ("$" if span.opener == "$" else r"\)")
    return to_plain(body).strip()


@lru_cache(maxsize=8192)
def normalise_formula(latex: str) -> str:
    """Remove a formula's fonts, spacing, environments and most of its braces."""
    text = untag(undelimit(uncircle(latex)))
    if inner := _INNER_FORMULA.search(text, 0, max(text.rfind(r"\]"), text.rfind(r"\)")) + 2):
        text = (inner[1] or inner[2]).strip()
    text = _ALIGNMENT.sub("", _THIN_SPACE.sub("", _without_phantoms(text)))
    text = text.replace(r"\mid", "|").replace(r"\vert", "|")
    text = text.replace(r"\{", "").replace(r"\}", "").replace("~", "")
    for pattern in _LAYOUT:
        text = sub_closed(pattern, "", text, "}")
    text = _COLUMN_SPEC.sub("", text).strip(".")
    for deleted in _DELETED:
        text = text.replace(deleted, "")
    return squeeze(_unbrace(text).lower())


def _without_phantoms(text: str) -> str:
    name = r"\phantom"
    if name + "{" not in text:
        return text
    ends, parts, position = group_ends(text), [], 0
    while (start := text.find(name + "{", position)) >= 0:
        parts.append(text[position:start])
        position = start + len(name)
        if position not in ends:
            break
        position = ends[position]
    return "".join(parts) + text[position:]


def _unbrace(text: str) -> str:
    before = None
    while text != before:
        before = text
        text = _SIMPLE_GROUP.sub(lambda group: group[1], text).replace("{}", "")
        text = _REPEATED_BRACE.sub("", text)
        text = _SHORT_GROUP.sub(lambda group: group[1] if _OPERATOR.search(group[1]) else group[0], text)
    return text


def normalise_table(html: str) -> str:
    """Reduce a table to bare rows and cells in a fixed wrapper. Text that has no table gives ""."""
    if "<table" not in html.replace(" ", ""):
        return ""
    # Q3: entities stay unescaped, so `a&lt;b` in a cell opens a tag when TEDS parses the result.
    text = "".join(_write(_unwrap(tokenise(html))))
    text = normal_form("NFKC", text.replace("\n", ""))
    opening = _TABLE_TAG.search(text)
    rows = text[opening.end() :].rpartition("</table>")[0] if opening else ""
    rows = _SPACES.sub(" ", _BODY_TAG.sub("", _PRESENTATION.sub("", rows)))
    rows = replace_spans(_INLINE_TAG.sub("", rows), (("<colgroup>", "</colgroup>"),), lambda span: "")
    return f'<html><body><table border="1" >{rows}</table></body></html>'


def _unwrap(tokens: Iterable[HtmlToken]) -> Iterator[HtmlToken]:
    """Drop the tags that only group, replace MathML with its `alttext`, and join adjacent texts."""
    math_depth = 0
    texts: list[str] = []
    for token in tokens:
        role, value, attributes = token
        if value == "math" and role in (OPEN, CLOSE):
            if role is OPEN and not math_depth:
                texts.append(f"${dict(attributes).get('alttext') or ''}$")
            math_depth += 1 if role is OPEN else -1
        elif math_depth:
            continue
        elif role is TEXT:
            texts.append(value)
        elif role is COMMENT or value not in _UNWRAPPED:
            if texts:
                yield TEXT, tidy_space("".join(texts)), ()
                texts.clear()
            yield token


def _write(tokens: Iterable[HtmlToken]) -> Iterator[str]:
    """Write the tokens as HTML, with header cells as ordinary cells and each cell's text normalised."""
    cell_depth = 0
    for role, value, attributes in tokens:
        # The official evaluator takes a comment in a cell, such as Docling's `<!-- image -->`, for text,
        # unless normalising leaves it as it is.
        if role is TEXT or (role is COMMENT and cell_depth and _cell_text(value) != value):
            yield _cell_text(value) if cell_depth else value
            continue
        name = "td" if value == "th" else value
        if role is OPEN:
            if name == "td":
                cell_depth += 1
            yield f"<{name}{_attributes(attributes) if attributes else ''}{'/' if name in VOID else ''}>"
        elif role is CLOSE:
            if name == "td":
                cell_depth -= 1
            yield "" if name in VOID else f"</{name}>"
        else:
            yield f"<!--{value}-->"


def _attributes(attributes: TagAttributes) -> str:
    written = ""
    for name, value in sorted(dict(attributes).items()):
        quote = "'" if value and '"' in value and "'" not in value else '"'
        written += f" {name}={quote}{value or ''}{quote}"
    return written


@lru_cache(maxsize=8192)
def _cell_text(text: str) -> str:
    text = _symbols(normal_form("NFKC", text).replace("\u200b", "")).strip()
    while body := next(filter(_is_short_formula, delimited_bodies(text)), None):
        text = body
    text = _symbols(text)
    return "—" if text in _DASHES else collapse(text)


def _is_short_formula(body: str) -> bool:
    return 0 < len(body) <= 128 and not any(character in body for character in "<>$")


def _symbols(text: str) -> str:
    return _SYMBOL.sub(lambda found: _SYMBOLS[found[0]], text)


def normalise(item: Item) -> str:
    """Return the string by which an item is compared."""
    if item.kind is ItemKind.TEXT:
        return normalise_text(item.content)
    return normalise_table(item.content) if item.kind is ItemKind.TABLE else normalise_formula(item.content)
