"""Well-formed LaTeX, written out again as one token per character, command or brace."""

import re
from collections.abc import Collection
from itertools import cycle, islice

from ocrlab.scoring.pages.cdm.commands import ARGUMENT_COUNTS, DEEPEST, WITH_OPTION, UnreadableError, named

Tokens = list[str]

_LEXEME = re.compile(
    r"(\\(?:begin|end)\s*\{[^{}]*\}|\\operatorname\s*\*|\\[A-Za-z]+)\s*"
    r"|(\\\\)\*?(?:\[[^\[\]]*\])?|(\\.|\s+|.)",
    re.DOTALL,
)
_TEXT = named("text mbox hbox")
_WITH_LIMITS = named("det gcd inf lim liminf limsup max min Pr sup")
_FUNCTIONS = _WITH_LIMITS | named(
    "arccos arcsin arctan arg cos cosh cot coth csc deg dim exp hom ker lg ln log sec sin sinh tan tanh"
)
_FENCES = {
    "pmatrix": ("(", ")"),
    "bmatrix": ("[", "]"),
    "Bmatrix": (r"\{", r"\}"),
    "vmatrix": ("|", "|"),
    "Vmatrix": (r"\|", r"\|"),
    "cases": (r"\{", "."),
}


def parse(text: str) -> Tokens:
    return _Parser(text).sequence(until=("",))


def spelled(command: str, function: str) -> Tokens:
    return [command, "{", *function.removeprefix("\\"), "}"]


class _Parser:
    def __init__(self, text: str) -> None:
        lexemes = ("".join(word.split()) or row or other for word, row, other in _LEXEME.findall(text))
        self.ahead = ["", *reversed([" " if lexeme.isspace() else lexeme for lexeme in lexemes])]
        self.depth = 0
        self.in_text = False

    def sequence(self, until: Collection[str]) -> Tokens:
        """Everything before the first of `until`, which is left unread."""
        tokens: Tokens = []
        while (lexeme := self.ahead[-1]) not in until:
            if lexeme == " ":
                self.ahead.pop()
                tokens += ["~"] * self.in_text
            elif lexeme in ("_", "^", "'") and not self.in_text:
                tokens += self._scripts()
            else:
                tokens += self._item()
        return tokens

    def _peek(self) -> str:
        while self.ahead[-1] in (" ", r"\limits", r"\nolimits"):
            self.ahead.pop()
        return self.ahead[-1]

    def _scripts(self) -> Tokens:
        scripts: dict[str, Tokens] = {}
        while self._peek() in ("_", "^", "'"):
            if (mark := self.ahead.pop()) == "'":
                scripts.setdefault("^", []).append(r"\prime")
            else:
                scripts[mark] = self._argument()  # a repeated script replaces the earlier one
        return [token for mark in "_^" if mark in scripts for token in (mark, "{", *scripts[mark], "}")]

    def _argument(self) -> Tokens:
        if (lexeme := self._peek()) in ("", "}", "&", r"\\") or lexeme.startswith(r"\end{"):
            return []
        return self._item()[1:-1] if lexeme == "{" else self._item()

    def _item(self) -> Tokens:
        lexeme = self.ahead.pop()
        if lexeme in ("", "}") or lexeme.startswith(r"\end{") or self.depth > DEEPEST:
            raise UnreadableError
        self.depth += 1
        if lexeme == "{":
            tokens = ["{", *self.sequence(until=("}",)), self.ahead.pop()]
        elif lexeme.startswith(r"\begin{"):
            tokens = self._environment(lexeme.removeprefix(r"\begin{")[:-1])
        else:
            tokens = self._command(lexeme) if lexeme[0] == "\\" else [lexeme]
        self.depth -= 1
        return tokens

    def _command(self, name: str) -> Tokens:
        if name in (r"\limits", r"\nolimits"):
            return []
        if name in (r"\[", r"\]", r"\(", r"\)"):
            return ["$"]  # which leaves math mode, so what follows is typeset by TeX's error recovery
        if name in (r"\left", r"\right") and self._peek() not in ("", "{", "}"):
            return [name + self.ahead.pop()]
        if name in _WITH_LIMITS:
            return spelled(r"\operatorname*", name)
        if name in _TEXT:
            outer, self.in_text = self.in_text, True
            content = self._argument()
            self.in_text = outer
            return [r"\mathrm", "{", *content, "}"]
        if name in (r"\operatorname", r"\operatorname*"):
            content = self._argument()
            function = "\\" + "".join(content)
            if name == r"\operatorname" and function in _FUNCTIONS:
                return [function]
            return [r"\operatorname", "{", *content, "}"]
        return self._with_arguments(r"\frac" if name in (r"\dfrac", r"\tfrac") else name)

    def _with_arguments(self, name: str) -> Tokens:
        tokens = [name]
        if name in WITH_OPTION and self._peek() == "[":
            tokens += [self.ahead.pop(), *self.sequence(until=("]",)), self.ahead.pop()]
        for _ in range(ARGUMENT_COUNTS.get(name, 0)):
            if self._peek() not in ("", "}"):
                tokens += ["{", *self._argument(), "}"]
        return tokens

    def _environment(self, name: str) -> Tokens:
        """Every environment becomes an array."""
        spec = self._column_letters() if name in ("array", "subarray", "tabular") else []
        rows = self._rows(rf"\end{{{name}}}")
        if name == "aligned":
            spec = list(islice(cycle("rl"), max(map(len, rows), default=1)))
            rows = [[["{", "}"] * (column % 2) + cell for column, cell in enumerate(row)] for row in rows]
        spec = spec or ["l"] * (2 if name == "cases" else len(rows[0]) if rows else 1)
        body: Tokens = []
        for row in rows:
            for cell in row:
                body += ["{", *cell, "}", "&"]
            body[-1] = r"\\"
        array = [r"\begin{array}", "{", *spec, "}", *body[:-1], r"\end{array}"]
        if fences := _FENCES.get(name):
            return [rf"\left{fences[0]}", *array, rf"\right{fences[1]}"]
        return array

    def _column_letters(self) -> Tokens:
        if self._peek() == "[":
            self.sequence(until=("]",))
            self.ahead.pop()
        return [letter for letter in self._argument() if letter in ("l", "c", "r")]

    def _rows(self, end: str) -> list[list[Tokens]]:
        rows: list[list[Tokens]] = []
        separator = r"\\"
        while separator != end:
            if separator == r"\\":
                rows.append([])
            rows[-1].append(self.sequence(until=("&", r"\\", end)))
            separator = self.ahead.pop()
        return [row for row in rows if any(row)]
