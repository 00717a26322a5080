"""Typesets formulas with KaTeX, in a JavaScript engine that has no files, no network and no browser."""

import json
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from html import unescape
from importlib.metadata import PackageNotFoundError, distribution
from importlib.util import find_spec
from pathlib import Path

from ocrlab.errors import UserError
from ocrlab.scoring.olmocr.glyphs import Glyphs
from ocrlab.scoring.olmocr.layout import INVISIBLE, lay_out

INSTALL = "math tests need KaTeX and a JavaScript engine. Install them: pip install 'ocrlab[olmocr]'"
MAX_FORMULA_LENGTH = 20_000
MAX_SECONDS = 5  # of CPU, for one formula; a real one takes milliseconds
MAX_MEMORY = 256 * 2**20
MAX_MARKUP_LENGTH = 4_000_000  # macros can make a short formula long

_GLOBALS = "var self = globalThis, console = {log() {}, warn() {}, error() {}};"
# A formula is only ever this function's argument, as JSON, which can hold any character.
# It gives null for one that KaTeX rejects.
_RENDER = """latex => {
  try {
    return katex.renderToString(JSON.parse(latex), {displayMode: true, throwOnError: true}).toWellFormed();
  } catch (error) {
    if (error === null || error instanceof RangeError || error instanceof InternalError) throw error;
    return null;
  }
}"""
_SMALL_SPACE = re.compile("<mtext>((?:\u2005\u200a|[\u200a\u2009\u2005])\u2063?)</mtext>")
_EMPTY_ELEMENT = re.compile(r"<(\w+)([^<>]*)></\1>")
_LOST_AFTER_NBSP = re.compile("\xa0|&(?:lt|gt|amp);")
_TAG = re.compile("<[^>]*>")
_MAKES_CHARACTERS = re.compile(r"\\(?:[gex]?def|let|futurelet|@?char|[a-z]+command)(?![a-zA-Z])")


class FormulaLimitError(Exception):
    """A formula is past a limit of length, depth, time or memory."""


def katex_script() -> Path | None:
    """Returns KaTeX's file, or None unless both it and the engine are installed."""
    with suppress(PackageNotFoundError):
        script = Path(str(distribution("sphinxcontrib-katex").locate_file("sphinxcontrib/katex.min.js")))
        if script.is_file() and find_spec("quickjs"):
            return script
    return None


class Typeset:
    """Holds KaTeX's markup of one formula."""

    def __init__(self, markup: str) -> None:
        self._mathml, _, self._html = markup.partition("</math></span>")

    @cached_property
    def mathml(self) -> str:
        """Returns the MathML as the official scorer has it, after a browser and an XML parser."""
        markup = self._mathml.partition("<semantics>")[2].partition("<annotation")[0]
        before, _, after = _SMALL_SPACE.sub(r"\1", markup).partition("\xa0")
        markup = _EMPTY_ELEMENT.sub(r"<\1\2/>", before + _LOST_AFTER_NBSP.sub("", after))
        return INVISIBLE.sub("", markup).replace("&#x27;", "'").replace("&quot;", '"')

    @cached_property
    def characters(self) -> Counter[str]:
        """Counts all characters that might be glyphs, which is much quicker than placing them."""
        return Counter(unescape(_TAG.sub("", self._html)))

    @cached_property
    def glyphs(self) -> Glyphs:
        try:
            return Glyphs(lay_out(self._html))
        except RecursionError as error:
            raise FormulaLimitError from error


def may_hold(latex: str, wanted: Typeset) -> bool:
    """Rules a formula out without typesetting it, if its source lacks a digit or a small letter.

    KaTeX's own commands draw only those that are in their names, as `\\sin` does.
    """
    if not latex.isascii() or _MAKES_CHARACTERS.search(latex):
        return True
    counts = wanted.glyphs.counts
    return all(latex.count(it) >= counts[it] for it in counts if "0" <= it <= "9" or "a" <= it <= "z")


class Katex:
    """Starts the engine on first use. It belongs to the thread that used it."""

    def __init__(self) -> None:
        self._render: Callable[[str], str | None] | None = None

    def typeset(self, latex: str) -> Typeset | None:
        """Returns None if KaTeX rejects the formula."""
        render = self._render = self._render or self._start()
        from quickjs import JSException

        if len(latex) > MAX_FORMULA_LENGTH:
            raise FormulaLimitError
        try:
            markup = render(json.dumps(latex))
        except (JSException, MemoryError) as error:
            self._render = None
            raise FormulaLimitError from error
        if markup and len(markup) > MAX_MARKUP_LENGTH:
            raise FormulaLimitError
        return Typeset(markup) if markup else None

    @staticmethod
    def _start() -> Callable[[str], str | None]:
        if not (script := katex_script()):
            raise UserError(INSTALL)
        from quickjs import Context

        engine = Context()
        engine.eval(_GLOBALS + script.read_text(encoding="utf-8"))
        render: Callable[[str], str | None] = engine.eval(_RENDER)
        engine.set_memory_limit(MAX_MEMORY)
        engine.set_time_limit(MAX_SECONDS)
        return render
