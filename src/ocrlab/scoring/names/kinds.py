"""Compares a reading with its label by kind: amounts as numbers, dates as dates, and others as text."""

import re
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from ocrlab.scoring.names.fields import AMOUNT, DATE, KNOWN_KINDS, Verdict
from ocrlab.scoring.names.letters import bare, without_layout
from ocrlab.scoring.scorers import lenient_form
from ocrlab.scoring.unicode_forms import normal_form

_LONGEST = 80  # characters of an amount or a date

# Each pattern has the ways to write one currency. A sign such as $ is in several.
_CURRENCIES = (
    r"NT\$?|NTD|TWD|新?[臺台][幣币]|[$元圓圆]",
    r"RMB|CNY|人民[幣币]|[¥元圓圆]",
    r"JPY|日[圓元幣币]|[¥円]",
    r"US\$|USD|美[元金]|\$",
    r"HK\$|HKD|港[幣币元]|[$元]",
    r"S\$|SGD|\$",
    r"A\$|AUD|\$",
    r"C\$|CAD|\$",
    r"R\$|BRL",
    r"RM|MYR",
    r"EUR|€",
    r"GBP|£",
    r"INR|Rs\.?|₹",
    r"KRW|[₩원]",
    r"IDR|Rp\.?",
    r"THB|฿",
    r"CHF",
)
CURRENCY = "|".join(
    sorted({sign for it in _CURRENCIES for sign in it.split("|")}, key=lambda it: (-len(it), it))
)
_UNITS = [re.compile(f"(?:{signs})+", re.IGNORECASE) for signs in _CURRENCIES]
_AMOUNT = re.compile(r"(\D*?(?:R[sp]\.)?)(\.?\d(?:[\d.,']*\d)?)(\D*)")
_POINTED = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,']\d{2,3})*[,']\d{3})(?:\.\d+)?")
_POINT_OR_GROUP = re.compile(r"(?<![\d.,])[1-9]\d{0,2}\.\d{3}(?![.,]?\d)")
_WITH_COMMA = re.compile(r"\d+,\d{1,2}|[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?")

_DIGITS = {
    character: digit
    for digit, characters in enumerate(
        ("零〇○", "一壹", "二貳贰兩两", "三參叁叄", "四肆", "五伍", "六陸陆", "七柒", "八捌", "九玖")
    )
    for character in characters
}
_POWERS = dict(
    zip("十拾百佰千仟萬万億亿", (10, 10, 100, 100, 1000, 1000, 10**4, 10**4, 10**8, 10**8), strict=True)
)
_NUMERAL = f"[{''.join(_DIGITS)}十拾][{''.join(_DIGITS)}{''.join(_POWERS)}]{{0,30}}"

_ROC_YEAR = re.compile(r"\A(?:(?:中[華华])?民[國国]|ROC)(\d{1,3})(?=\D)|\A([01]\d\d(?=\D|\d{4}\Z))")
_SHORT_YEAR = re.compile(r"\A(?:\d\d(?=年)|(?:3[2-9]|[4-9]\d)(?=\D))")
_ROC_EPOCH = 1911
_DATE_PARTS = re.compile(r"\d+|[^\W\d_]+")
_DATE_WORDS = frozenset(("年", "月", "日", "號", "号", "西元", "公元", "년", "월", "일"))
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)(?:of)?", re.IGNORECASE)
_WEEKDAY = re.compile(
    r"\A(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?:星期|[週周])[一二三四五六日天]", re.IGNORECASE
)
_TIME = re.compile(r"[T\s]\d\d?:\d\d(?::\d\d)?(?: ?[AP]M|Z)?\s*\Z", re.IGNORECASE)
_ORDERS = ("Y m d", "d m Y", "m d Y", "d m y", "m d y", "y m d", "Y m", "m Y")
_NAMED_ORDERS = ("d b Y", "b d Y", "Y b d", "d b y", "b Y")
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
_PART = rf"(?:\d{{1,4}}|{_NUMERAL})"

# These find, in running text, what may be a value of the kind in another notation.
NOTATIONS = {
    AMOUNT: re.compile(
        rf"(?<![\d.,])\d{{1,3}}(?: \d{{3}})+(?:[.,]\d+)?(?!\d)|\d(?:[\d.,']*\d)?(?: ?[萬万億亿])?"
        rf"|(?:新?[臺台][幣币]|人民[幣币])?{_NUMERAL}[元圓圆][整正]?"
    ),
    DATE: re.compile(
        rf"(?:(?:(?:中[華华])?民[國国]|[西公]元) ?)?{_PART}\s?[年년]\s?{_PART}\s?[月월]"
        rf"(?:\s?{_PART}\s?[日號号일]?)?"
        rf"|\d{{1,4}}[-/.]\d{{1,2}}(?:[-/.]\d{{1,4}})?|(?<!\d)\d{{7,8}}(?!\d)"
        rf"|(?:\d{{1,2}}(?:st|nd|rd|th)?(?: of |[-/ ])?)?{_MONTH},?[-/ ]?"
        rf"(?:\d{{1,2}}(?:st|nd|rd|th)?,? )?\d{{2,4}}"
    ),
}


class Amount(NamedTuple):
    number: Decimal
    unit: str


def compare(kind: str, value: str, found: str, scorer: str = "strict") -> Verdict:
    """Judges a reading. It is `unsure` if it is the label's value by one convention and not by another."""
    if kind == DATE and ":" not in value:  # the label asks for the day alone
        found = _TIME.sub("", found)
    if found == value or bare(found) == bare(value):
        return "right"
    if (found := bare(without_layout(found))) == (value := bare(value)):
        return "right"
    if kind == DATE and (ours := read_date(value)) and (theirs := read_date(found)):
        return "right" if ours == theirs else "wrong" if set(ours).isdisjoint(theirs) else "unsure"
    if kind == AMOUNT and (wanted := read_amount(value)) and (given := read_amount(found)):
        if not _is_same_unit(wanted.unit, given.unit):
            return "wrong"
        if _POINT_OR_GROUP.search(value) or _POINT_OR_GROUP.search(found):
            return _compare_doubtful(wanted, given, "," in value + found)
        if wanted.number != given.number:
            return "wrong"
        # 65,20 for 65.20 is a misread point, or a decimal comma.
        return "unsure" if "." in value and value.replace(".", ",") == found else "right"
    if scorer != "lenient" or not (plain := lenient_form(value).casefold()):
        return "wrong"
    if (kind == AMOUNT or kind not in KNOWN_KINDS) and _numbers(value) != _numbers(found):
        return "wrong"
    return "right" if plain == lenient_form(found).casefold() else "wrong"


def _compare_doubtful(ours: Amount, theirs: Amount, has_comma: bool) -> Verdict:
    """Compares amounts of which one is written as 12.000, which is twelve or twelve thousand."""
    (sign, digits, places), (its_sign, its_digits, its_places) = (
        ours.number.as_tuple(),
        theirs.number.as_tuple(),
    )
    if ours.number == theirs.number:
        return "right" if places == its_places else "unsure"
    is_grouped = (sign, digits) == (its_sign, its_digits) and 0 in (places, its_places) and not has_comma
    return "unsure" if is_grouped else "wrong"


def _numbers(text: str) -> list[str]:
    return re.findall(r"(?<!\w)-(?=\D{0,3}\d)|(?<=\d)-\Z|\d+(?:\.\d+)?", re.sub(r",(?=\d{3})", "", text))


def _is_same_unit(ours: str, theirs: str) -> bool:
    """Tells whether two units agree. A currency may be left out, but not changed."""
    return ours == theirs or any(all(unit.fullmatch(it) for it in (ours, theirs) if it) for unit in _UNITS)


@lru_cache(maxsize=4096)
def read_amount(text: str) -> Amount | None:
    """Reads one number with its sign and unit, from text without white space."""
    if len(text) > _LONGEST:
        return None
    text = re.sub(r"[−–]", "-", _in_digits(text))
    if not (parts := _AMOUNT.fullmatch(re.sub(r"(?:[整正]|[/.,]-)\Z", "", text))):
        return None
    before, digits, after = parts.groups()
    if _POINTED.fullmatch(digits):
        number = Decimal(re.sub("[,']", "", digits))
    elif _WITH_COMMA.fullmatch(digits):
        number = Decimal(digits.replace(".", "").replace(",", "."))
    else:
        return None
    if after[:1] in _POWERS:  # as in 1.2萬
        number, after = number * _POWERS[after[0]], after[1:]
    if "(" in before and ")" in after:
        before, after = before.replace("(", "-"), after.replace(")", "")
    unit = before + after
    return Amount(-number if "-" in unit else number, re.sub("[-+]", "", unit))


@lru_cache(maxsize=4096)
def read_date(text: str) -> tuple[str, ...]:
    """Returns each day or month that text without white space may mean, in a fixed order of conventions."""
    if len(text) > _LONGEST:
        return ()
    text = re.sub(r"T?00:00:00(?:\.0+)?Z?\Z", "", _in_digits(_WEEKDAY.sub("", text)))
    text = _ROC_YEAR.sub(lambda year: f"{int(year[1] or year[2]) + _ROC_EPOCH}", text)
    text = re.sub(r"\A(\d{4})(\d\d)(\d\d)\Z", r"\1-\2-\3", text)
    meanings = _meanings(text)
    if year := _SHORT_YEAR.match(text):  # 99年 is 1999, or 2010 in the ROC calendar
        meanings += _meanings(f"{int(year[0]) + _ROC_EPOCH}{text[year.end() :]}")
    return tuple(dict.fromkeys(meanings))


def _meanings(text: str) -> list[str]:
    parts = [part for part in _DATE_PARTS.findall(_ORDINAL.sub(" ", text)) if part not in _DATE_WORDS]
    orders: tuple[str, ...] = ("Y m d", "y m d", "Y m") if "年" in text else _ORDERS
    if not all(map(str.isdecimal, parts)):
        parts, orders = [part[:3] if re.fullmatch(_MONTH, part) else part for part in parts], _NAMED_ORDERS
        parts = [it for part in parts for it in ((part[:-4], part[-4:]) if len(part) > 4 else (part,))]
    meanings = []
    for order in orders:
        if len(order.split()) == len(parts):
            with suppress(ValueError):
                day = datetime.strptime(" ".join(parts), "%" + order.replace(" ", " %"))
                meanings.append(day.strftime("%Y-%m-%d" if "d" in order else "%Y-%m"))
    return meanings


def _in_digits(text: str) -> str:
    """Rewrites full-width digits and Chinese numerals, such as 壹萬貳仟 and 二〇二四, in plain digits."""
    return re.sub(_NUMERAL, lambda numeral: str(_number(numeral[0])), normal_form("NFKC", text))


def _number(numeral: str) -> int:
    total = group = digits = 0
    for character in numeral:
        if character in _DIGITS:
            digits = 10 * digits + _DIGITS[character]
        elif (power := _POWERS[character]) < 10**4:
            group, digits = group + (digits or 1) * power, 0
        else:
            total, group, digits = total + (group + digits) * power, 0, 0
    return total + group + digits
