"""Writes tokens as safe LaTeX in which each token that may leave ink has its own colour."""

import re
from dataclasses import dataclass
from functools import lru_cache

from ocrlab.scoring.pages.cdm.tokens import (
    ACCENTS,
    ARGUMENT_COUNTS,
    DEEPEST,
    HIDDEN_ARGUMENT,
    OWN_INK,
    SPANS,
    WITH_OPTION,
    LatexTokens,
    UnreadableError,
    closers,
    named,
    with_stand_ins,
)
from ocrlab.scoring.pages.cdm.vocabulary import COMMANDS, ENVIRONMENTS

_MOST_COLOURS = 5800
_SKIPPED = {"\\", "\\ ", "&", "$", "~"} | named(
    r"\ , ! quad qquad displaystyle scriptstyle boldmath mathchoice ensuremath cr def edef gdef the today"
    " url index a left right"
)
_SKIPPED_START = re.compile(r"[{}^_]|\\(?:begin|end)\{|\\[A-Za-z]*(?:rule|line)")

_COMMAND = re.compile(r"\\(begin|end)\s*\{([^{}]*)\}|\\([A-Za-z]+|[^ -~])|\\.", re.DOTALL)
# TeX reads `^^5c` as a backslash.
_ESCAPE = re.compile(r"\^(?=\^)")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]")


@dataclass(frozen=True)
class ColouredFormula:
    latex: str
    tokens: dict[str, str]  # the token of each colour, from left to right


def colour(tokens: LatexTokens) -> ColouredFormula:
    """Give each token its colour. Raises `UnreadableError` if a command lacks an argument."""
    painter = _Painter(tokens)
    painter.paint(0, len(tokens), depth=0)
    return ColouredFormula(" ".join(painter.parts), painter.coloured)


class _Painter:
    """The painter writes the LaTeX. Each method for one construct returns the index that follows it."""

    def __init__(self, tokens: LatexTokens) -> None:
        self.tokens = tokens
        self.ends = closers(tokens)
        self.parts: list[str] = []
        self.coloured: dict[str, str] = {}

    def paint(self, place: int, stop: int, depth: int) -> None:
        while place < stop:
            place = self._item(place, stop, depth)

    def _item(self, place: int, stop: int, depth: int) -> int:
        token = self.tokens[place]
        if token in ARGUMENT_COUNTS:
            return self._command(place, stop, depth + 1)
        if token in _SKIPPED or _SKIPPED_START.match(token) or (token == "]" and place < 3):
            self.parts.append(make_safe(token))
        else:  # Q17: an unknown command or symbol is a token too, though it draws nothing.
            opener, closer = self._wrapper(token)
            self.parts.append(opener + make_safe(token) + closer)
        return place + 1

    def _wrapper(self, token: str) -> tuple[str, str]:
        if (number := len(self.coloured) + 1) > _MOST_COLOURS:
            return "", ""
        rgb = f"{number // 324 * 15},{number // 18 % 18 * 15},{number % 18 * 15}"
        self.coloured[rgb] = token
        return rf"\mathcolor[RGB]{{{rgb}}}{{", "}"

    def _command(self, place: int, stop: int, depth: int) -> int:
        if depth > DEEPEST:
            raise UnreadableError
        name, first = self.tokens[place], len(self.parts)
        opener, closer = self._wrapper(name) if name in OWN_INK else ("", "")
        self.parts.append(opener + make_safe(name))
        place += 1
        if name in WITH_OPTION and self.tokens[place : place + 1] == ["["]:
            place = self._option(place, stop, depth)
        for number in range(ARGUMENT_COUNTS[name]):
            hidden = name in HIDDEN_ARGUMENT or (name in SPANS and number < 2)
            place = self._argument(place, stop, depth, hidden)
        self.parts[-1] += closer
        if name in ACCENTS and self.tokens[place : place + 1] == ["_"]:
            self.parts[first] = "{" + self.parts[first]
            self.parts[-1] += "}"
        return place

    def _option(self, place: int, stop: int, depth: int) -> int:
        try:
            end = self.tokens.index("]", place, stop)
        except ValueError:
            raise UnreadableError from None
        self.parts.append("[{")  # The braces hide the bracket of each \mathcolor[RGB].
        self.paint(place + 1, end, depth)
        self.parts.append("}]")
        return end + 1

    def _argument(self, place: int, stop: int, depth: int, hidden: bool) -> int:
        if place >= stop or self.tokens[place] == "}":
            raise UnreadableError
        braced = self.tokens[place] == "{"
        if (end := self.ends.get(place, stop) if braced else place) >= stop:
            raise UnreadableError
        self.parts.append("{")
        if hidden:
            self.parts += map(make_safe, self.tokens[place + 1 : end] if braced else [self.tokens[place]])
        elif braced:
            self.paint(place + 1, end, depth)
        else:
            end = self._item(place, stop, depth) - 1
        self.parts.append("}")
        return end + 1


@lru_cache(maxsize=4096)
def make_safe(token: str) -> str:
    """Replace each command that is not in the vocabulary with an undefined one, which draws nothing.

    Formulas are model output. So none may define a macro, loop, open a file or change a setting for the next
    formula.
    """
    return _COMMAND.sub(_checked, _ESCAPE.sub("^ ", _CONTROL.sub(" ", with_stand_ins(token))))


def _checked(found: re.Match[str]) -> str:
    side, environment, command = found.groups()
    if side:
        return found[0] if environment in ENVIRONMENTS else rf"\{side}{{undefined}}"
    if command == "\n":
        return "\\ "
    return found[0] if command is None or command in COMMANDS else r"\undefined "
