"""Writes a workbook's numbers and dates as their cells show them, by the format codes of ECMA-376.

No well-kept library does this. A code that is not known here raises a ValueError, and is never guessed.
"""

import re
from datetime import datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]|general|am/pm|e[+-]|y+|m+|d+|h+|s+|e+|g+|.', re.I | re.S)
_COLOUR = re.compile(r"\[(black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)]", re.I)
# Chinese (Taiwan), and with the calendar byte 04 its years are the ROC's under `yyyy` too.
_TAIWAN = re.compile(r"\[\$-([0-9a-f]*404|zh-tw[^]]*)]", re.I)
_ROC_CALENDAR = re.compile(r"\[\$-([0-9a-f]{0,2}0?40404|zh-tw,0?4)]", re.I)
_ENGLISH = re.compile(r"\[\$-([0-9a-f]*09|en-[^]]*)]", re.I)
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_DIGITS = ("0", "#", "?")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


def show_number(value: float, code: str) -> str:
    number, sections = Decimal(f"{value:.15g}"), _sections(code)
    if abs(number) >= 10**15:
        raise ValueError("a sheet keeps only 15 digits of a number")
    section = 1 if number < 0 and len(sections) > 1 else 2 if number == 0 and len(sections) > 2 else 0
    tokens, sign = sections[section], "-" if number < 0 and section == 0 else ""
    number = abs(number) * 100 ** tokens.count("%")
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        general = f"{number:f}"
        return (
            sign + "".join(general if it.lower() in ("general", "@") else _literal(it) for it in tokens)
        ).strip()
    if "/" in tokens and "?" in tokens:
        raise ValueError("fractions are not read")
    point = tokens.index(".") if "." in tokens[: places[-1] + 2] else places[-1] + 1
    whole_places, decimal_places = [at for at in places if at < point], [at for at in places if at > point]
    if scaling := re.match(",+", "".join(tokens[places[-1] + 1 :])):
        number /= 1000 ** len(scaling[0])
    rounded = number.quantize(Decimal(10) ** -len(decimal_places), context=_ROUNDING)
    whole, _, decimals = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(sum(tokens[at] == "0" for at in whole_places))
    decimals = decimals.rstrip("0").ljust(sum(tokens[at] == "0" for at in decimal_places), "0")
    if whole and "," in tokens[places[0] : min(point, places[-1])]:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    shown = ["" if it in _DIGITS or it == "," else _literal(it) for it in tokens]
    for at, digit in zip(decimal_places, decimals, strict=False):
        shown[at] = digit
    for at in reversed(whole_places[1:]):
        whole, shown[at] = whole[:-1], whole[-1:]
    first = whole_places[0] if whole_places else point
    shown[first] = whole + shown[first]
    return ((sign if rounded else "") + "".join(shown)).strip()


def show_date(moment: datetime, code: str) -> str:
    tokens = _sections(code)[0]
    parts = [(at, it.lower()) for at, it in enumerate(tokens) if it[0].lower() in "ymdhseg"]
    values = _date_parts(moment, code)
    shown = {at: values["am/pm"] for at, it in enumerate(tokens) if it.lower() == "am/pm"}
    for index, (at, part) in enumerate(parts):
        before, after = (
            parts[index - 1][1] if index else "",
            parts[index + 1][1] if parts[index + 1 :] else "",
        )
        if part in ("m", "mm") and (before.startswith("h") or after.startswith("s")):
            shown[at] = str(moment.minute).zfill(len(part))
        elif part in values:
            shown[at] = values[part]
        else:
            raise ValueError(f"`{part}` is not read in this language")
    return "".join(shown[at] if at in shown else _literal(it) for at, it in enumerate(tokens)).strip()


def _date_parts(moment: datetime, code: str) -> dict[str, str]:
    hour = (moment.hour % 12 or 12) if "am/pm" in code.lower() else moment.hour
    numbers = {"m": moment.month, "d": moment.day, "h": hour, "s": moment.second}
    parts = {letter * width: str(it).zfill(width) for letter, it in numbers.items() for width in (1, 2)}
    parts |= {
        "yyyy": str(moment.year),
        "yy": f"{moment.year % 100:02}",
        "am/pm": "AM" if moment.hour < 12 else "PM",
    }
    has_language = "[$-" in code
    if not has_language or _ENGLISH.search(code):
        month, day = _MONTHS.split()[moment.month - 1], _DAYS.split()[moment.weekday()]
        parts |= {"mmm": month[:3], "mmmm": month, "ddd": day[:3], "dddd": day}
    if _TAIWAN.search(code) and moment.year > 1911:
        year = str(moment.year - 1911)
        parts |= {"e": year, "ee": year.zfill(2), "g": "民國", "gg": "民國", "ggg": "中華民國"}
        parts["am/pm"] = "上午" if moment.hour < 12 else "下午"
        if _ROC_CALENDAR.search(code):
            parts |= {"yy": year, "yyyy": year}
    return parts


@cache
def _sections(code: str) -> list[list[str]]:
    """Splits a code into the tokens for positive numbers, negative ones and zero."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _literal(token: str) -> str:
    if token[0] in "_*" or _COLOUR.fullmatch(token):  # these pad or colour the cell
        return ""
    if token[0] in '"\\':
        return token[1:-1] if token[0] == '"' else token[1:]
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if len(token) > 1 or token in "0abBeg":
        raise ValueError(f"`{token}` is not read")
    return token
