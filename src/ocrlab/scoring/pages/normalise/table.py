"""Tables are compared as bare rows and cells, in one wrapper."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

from ocrlab.scoring.pages.latex import delimited_bodies
from ocrlab.scoring.pages.markup import CLOSE, OPEN, TEXT, VOID, Attributes, Token, tidy_space, tokenise
from ocrlab.scoring.pages.scan import collapse, replace_spans

_UNWRAPPED = {"thead", "tbody", "span"}
_SPELLINGS = (
    r"\checkmark=√ \checked=√ \surd=√ \times=× \xmark=× \crossmark=× \pm=± \mp=∓ \alpha=α \beta=β \gamma=γ "
    r"\gama=γ \mu=μ \lambda=λ \theta=θ \eta=η \pi=π \rho=ρ \sigma=σ \omega=ω \delta=δ \Delta=Δ \epsilon=ε "
    r"\varepsilon=ε \phi=φ \varphi=φ \tau=τ \partial=∂ \varnothing=∅ \emptyset=∅ \sim=～ ✓=√ ✔=√ ☑=√ "
    r"✅=√ 🗸=√ ✗=× ✘=× ✕=× ✖=× ☒=× ❌=× ╳=× ⨯=× Ø=∅ ∼=～ 〜=～ \%=% \#=# \&=& \_=_"
)
_SYMBOLS = dict(spelling.split("=") for spelling in _SPELLINGS.split())
_SYMBOL = re.compile("|".join(map(re.escape, _SYMBOLS)))
_DASHES = {"-", "–", "−", "－", "—"}
_TABLE_TAG = re.compile(r"<table\b[^>]*>")
_PRESENTATION = re.compile(r' (?:style|height|width|align|class)="[^"]*"')
_BODY_TAG = re.compile("</?tbody>")
_INLINE_TAG = re.compile("</?(?:sup|sub|span|div|p)>")
_SPACES = re.compile(r"\s+")


def normalise_table(html: str) -> str:
    if "<table" not in html.replace(" ", ""):
        return ""
    # Q3: entities stay unescaped, so `a&lt;b` in a cell opens a tag when TEDS parses the result.
    text = "".join(_write(_unwrap(tokenise(html))))
    text = unicodedata.normalize("NFKC", text.replace("\n", ""))
    opening = _TABLE_TAG.search(text)
    rows = text[opening.end() :].rpartition("</table>")[0] if opening else ""
    rows = _SPACES.sub(" ", _BODY_TAG.sub("", _PRESENTATION.sub("", rows)))
    rows = replace_spans(_INLINE_TAG.sub("", rows), (("<colgroup>", "</colgroup>"),), lambda span: "")
    return f'<html><body><table border="1" >{rows}</table></body></html>'


def _unwrap(tokens: Iterable[Token]) -> Iterator[Token]:
    """Without the tags that only group, with MathML as its `alttext`, and with touching texts joined."""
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
        elif value not in _UNWRAPPED:
            if texts:
                yield TEXT, tidy_space("".join(texts)), ()
                texts.clear()
            yield token


def _write(tokens: Iterable[Token]) -> Iterator[str]:
    cell_depth = 0
    for role, value, attributes in tokens:
        if role is TEXT:
            yield _cell_text(value) if cell_depth else value
            continue
        name = "td" if value == "th" else value
        if role is OPEN:
            cell_depth += name == "td"
            yield f"<{name}{_attributes(attributes) if attributes else ''}{'/' if name in VOID else ''}>"
        elif role is CLOSE:
            cell_depth -= name == "td"
            yield "" if name in VOID else f"</{name}>"
        else:
            yield f"<!--{value}-->"


def _attributes(attributes: Attributes) -> str:
    written = ""
    for name, value in sorted(dict(attributes).items()):
        quote = "'" if value and '"' in value and "'" not in value else '"'
        written += f" {name}={quote}{value or ''}{quote}"
    return written


@lru_cache(maxsize=8192)
def _cell_text(text: str) -> str:
    text = _symbols(unicodedata.normalize("NFKC", text).replace("\u200b", "")).strip()
    while body := next(filter(_is_short_formula, delimited_bodies(text)), None):
        text = body
    text = _symbols(text)
    return "—" if text in _DASHES else collapse(text)


def _is_short_formula(body: str) -> bool:
    return 0 < len(body) <= 128 and not any(character in body for character in "<>$")


def _symbols(text: str) -> str:
    return _SYMBOL.sub(lambda found: _SYMBOLS[found[0]], text)
