"""Splits a formula into tokens, and gives the same tokens to spellings that draw alike."""

import re
from collections.abc import Collection, Iterator
from itertools import cycle, islice

from ocrlab.scoring.pages.latex import is_malformed


def named(names: str) -> frozenset[str]:
    """Return the LaTeX commands that have these names."""
    return frozenset(f"\\{name}" for name in names.split())


ACCENTS = named(
    "widetilde overline hat widehat tilde Tilde dot bar vec underline check breve Bar Vec mathring"
    " ddot Ddot ddddot"
)
WITH_OPTION = named("sqrt xrightarrow xleftarrow")
# These draw something themselves, and so are tokens.
OWN_INK = ACCENTS | WITH_OPTION | named("frac binom underbrace")
# These are no tokens, so a font never makes a difference.
ARGUMENTS_ONLY = named(
    "boldsymbol pmb textbf mathrm mathbf mathbb mathcal textmd texttt textnormal text textit textup mathop"
    " mathbin smash operatorname textrm mathfrak emph textsf textsc overset underset stackrel"
)
SPANS = named("multicolumn multirow")
HIDDEN_ARGUMENT = named("phantom vphantom fontfamily rowcolor ref global")

ARGUMENT_COUNTS = {
    **dict.fromkeys(OWN_INK | ARGUMENTS_ONLY | HIDDEN_ARGUMENT, 1),
    **dict.fromkeys(named("frac binom overset underset stackrel"), 2),
    **dict.fromkeys(SPANS, 3),
}

DEEPEST = 120  # nested groups and arguments; TeX itself gives up at 255 groups, and an argument takes two


class UnreadableError(Exception):
    """An argument or a closer is missing, or the nesting is too deep."""


LatexTokens = list[str]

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


def parse(text: str) -> LatexTokens:
    """Return well-formed LaTeX as one token for each character, command or brace."""
    return _LatexParser(text).sequence(until=("",))


def spelled(command: str, function: str) -> LatexTokens:
    """Return the tokens of a command whose argument is a function's name, letter by letter."""
    return [command, "{", *function.removeprefix("\\"), "}"]


class _LatexParser:
    """This recursive descent parser writes each construct in one standard spelling."""

    def __init__(self, text: str) -> None:
        lexemes = ("".join(word.split()) or row or other for word, row, other in _LEXEME.findall(text))
        self.ahead = ["", *reversed([" " if lexeme.isspace() else lexeme for lexeme in lexemes])]
        self.depth = 0
        self.in_text = False

    def sequence(self, until: Collection[str]) -> LatexTokens:
        """Read everything before the first lexeme that is in `until`, and leave that one unread."""
        tokens: LatexTokens = []
        while (lexeme := self.ahead[-1]) not in until:
            if lexeme == " ":
                self.ahead.pop()
                if self.in_text:
                    tokens.append("~")
            elif lexeme in ("_", "^", "'") and not self.in_text:
                tokens += self._scripts()
            else:
                tokens += self._item()
        return tokens

    def _peek(self) -> str:
        while self.ahead[-1] in (" ", r"\limits", r"\nolimits"):
            self.ahead.pop()
        return self.ahead[-1]

    def _scripts(self) -> LatexTokens:
        scripts: dict[str, LatexTokens] = {}
        while self._peek() in ("_", "^", "'"):
            if (mark := self.ahead.pop()) == "'":
                scripts.setdefault("^", []).append(r"\prime")
            else:
                scripts[mark] = self._argument()  # a repeated script replaces the earlier one
        return [token for mark in "_^" if mark in scripts for token in (mark, "{", *scripts[mark], "}")]

    def _argument(self) -> LatexTokens:
        if (lexeme := self._peek()) in ("", "}", "&", r"\\") or lexeme.startswith(r"\end{"):
            return []
        return self._item()[1:-1] if lexeme == "{" else self._item()

    def _item(self) -> LatexTokens:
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

    def _command(self, name: str) -> LatexTokens:
        if name in (r"\limits", r"\nolimits"):
            return []
        if name in (r"\[", r"\]", r"\(", r"\)"):
            return ["$"]  # This leaves math mode, so TeX's error recovery typesets what follows.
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

    def _with_arguments(self, name: str) -> LatexTokens:
        tokens = [name]
        if name in WITH_OPTION and self._peek() == "[":
            tokens += [self.ahead.pop(), *self.sequence(until=("]",)), self.ahead.pop()]
        for _ in range(ARGUMENT_COUNTS.get(name, 0)):
            if self._peek() not in ("", "}") or (name in ACCENTS and not self._peek()):
                tokens += ["{", *self._argument(), "}"]
        return tokens

    def _environment(self, name: str) -> LatexTokens:
        """Read an environment, and write it as an array, whatever its kind."""
        spec = self._column_letters() if name in ("array", "subarray", "tabular") else []
        rows = self._rows(rf"\end{{{name}}}")
        if name == "aligned":
            spec = list(islice(cycle("rl"), max(map(len, rows), default=1)))
            for row in rows:
                row[1::2] = [["{", "}", *cell] for cell in row[1::2]]
        spec = spec or ["l"] * (2 if name == "cases" else len(rows[0]) if rows else 1)
        body: LatexTokens = []
        for row in rows:
            for cell in row:
                body += ["{", *cell, "}", "&"]
            body[-1] = r"\\"
        array = [r"\begin{array}", "{", *spec, "}", *body[:-1], r"\end{array}"]
        if fences := _FENCES.get(name):
            return [rf"\left{fences[0]}", *array, rf"\right{fences[1]}"]
        return array

    def _column_letters(self) -> LatexTokens:
        if self._peek() == "[":
            self.sequence(until=("]",))
            self.ahead.pop()
        return [letter for letter in self._argument() if letter in ("l", "c", "r")]

    def _rows(self, end: str) -> list[list[LatexTokens]]:
        rows: list[list[LatexTokens]] = []
        separator = r"\\"
        while separator != end:
            if separator == r"\\":
                rows.append([])
            rows[-1].append(self.sequence(until=("&", r"\\", end)))
            separator = self.ahead.pop()
        return [row for row in rows if any(row)]


# The official evaluator knows only U+3400 to U+9FFF. The others are kana, bopomofo, hangul and rare forms.
_CJK_LETTERS = (
    "\u1100-\u11ff\u2e80-\u2fdf\u3005-\u3007\u3021-\u3029\u3041-\u9fff\uac00-\ud7ff\uf900-\ufaff"
    "\uff66-\uffdc\U0001b000-\U0001b16f\U00020000-\U0003ffff"
)
CJK = re.compile(f"[{_CJK_LETTERS}]")

_LONGEST_PARSED = 20_000
_CJK_RUN = re.compile(rf"(\\text\s*\{{{CJK.pattern}+\}})|{CJK.pattern}+")
_CJK_OR_MARK = re.compile(f"[{_CJK_LETTERS}\u3001-\u303f\ufe30-\ufe6f\uff01-\uffee]")
_CJK_PUNCTUATION = str.maketrans({"，": ", ", "：": ": ", "；": "; "})
_PERCENT = "<PERCENTAGETOKEN>"
_ALIGNED = re.compile(r"\\(begin|end)\{(?:split|align|alignedat|alignat|eqnarray)\*?\}")
_DOTS = named("ldots cdots dots dotsb dotsc dotsi dotsm dotso hdots dddot mathellipsis") | {"…"}
_SPELLED_FUNCTIONS = named(
    "ex ln lg cot min max ker hom sec scs csc deg arg log dim exp sin cos tan tanh cosh sinh coth"
    " arcsin arccos arctan"
)
_MODULO = named("mod bmod pmod")
_BIG = frozenset(f"\\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m"))
_COLOURS = named("color textcolor mathcolor colorbox cellcolor pagecolor")
_FUSED_GROUPS = {r"\hspace": 1, r"\rule": 2, r"\begin{array}": 1}


def tokenise(text: str) -> LatexTokens:
    if CJK.search(text):
        text = _CJK_RUN.sub(lambda run: run[1] or rf"\text{{{run[0]}}}", text.translate(_CJK_PUNCTUATION))
    return list(_respell(_split(text)))


def with_stand_ins(text: str) -> str:
    """Replace each CJK character that the official font lacks with one that it has, and that is as large.

    The font has GB 2312 alone, so a Traditional character would leave no ink and go unscored. A token is
    matched by its name and its place, so the shape that is drawn makes no difference.
    """
    return _CJK_OR_MARK.sub(lambda found: found[0] if _is_in_font(found[0]) else "国", text)


def lacks_glyphs(text: str) -> bool:
    """Tell whether the text has a CJK letter that the official evaluator can't draw."""
    return not all(map(_is_in_font, CJK.findall(text)))


def _is_in_font(character: str) -> bool:
    return character != "・" and bool(character.encode("gb2312", "ignore"))


def closers(tokens: LatexTokens) -> dict[int, int]:
    """Map the index of each opening brace that is closed to the index of its closing brace."""
    found, opened = {}, []
    for place, token in enumerate(tokens):
        if token == "{":
            opened.append(place)
        elif token == "}" and opened:
            found[opened.pop()] = place
    return found


def _split(text: str) -> LatexTokens:
    text = text.replace(r"\%", _PERCENT)
    cleaned = _clean(text)
    if not is_malformed(cleaned, _LONGEST_PARSED):
        try:
            return parse(cleaned)
        except UnreadableError:
            pass
    # Q16: whole unspaced stretches become single tokens, and the placeholder is typeset.
    return [token for token in text.strip().split(" ") if token]


def _clean(text: str) -> str:
    text = text.replace("\n", " ").replace("\r", " ").removeprefix("%").partition("%")[0]
    text = _ALIGNED.sub(r"\\\1{aligned}", text).replace("{smallmatrix}", "{matrix}")
    text = re.sub(r"\\~|\\>|\$", " ", text)
    text = re.sub(r"\\label\{[^{}]*\}", "", text)
    if not any(word in text for word in ("matrix", "cases", "array", "begin")):
        text = text.replace(r"\\", r"\,")
    return text.replace(r"{\rm", r"\mathrm{").replace(r"\rm{", r"\mathrm{").replace(_PERCENT, r"\%")


def _respell(tokens: LatexTokens) -> Iterator[str]:
    """Rewrite dots, function names and sized delimiters as the official evaluator does, and drop colours."""
    ends = closers(tokens)
    place = 0
    while place < len(tokens):
        token, start = tokens[place], place
        place += 1
        if token in _DOTS:
            yield from "..."
        elif token in ("--", "---"):
            yield from token
        elif token in _SPELLED_FUNCTIONS:
            yield from spelled(r"\mathrm", token)
        elif token in _MODULO:
            yield from spelled(r"\mathrm", "mod")
        elif token in _COLOURS:
            place = ends.get(place, start) + 1
        elif token in _BIG and tokens[place : place + 1] not in (["{"], ["}"]):
            place += 1
            yield "".join(tokens[start:place])
        elif token in _FUSED_GROUPS:
            for _ in range(_FUSED_GROUPS[token]):
                place = ends.get(place, place - 1) + 1
            yield "".join(tokens[start:place])
        elif token == r"\mathrm" and place in ends and _is_chinese_text(tokens[place + 1 : ends[place]]):
            yield r"\text"
        elif token != r"\lefteqn":
            yield token


def _is_chinese_text(group: LatexTokens) -> bool:
    return "{" not in group and any(map(CJK.search, group))
