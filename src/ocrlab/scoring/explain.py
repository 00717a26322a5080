"""Names the kind of error in a wrong reading. An explanation never changes a score.

Characters are compared by script with OpenCC, by shape with the codes of Unicode's Unihan database, and by
sound with pypinyin's table of Mandarin readings.
"""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from rapidfuzz.distance import Hamming, Levenshtein

from ocrlab.scoring.unicode_forms import normal_form

# The kinds of error stand in order of precedence.
KINDS = (
    "unreadable",
    "left_out",
    "width",
    "case",
    "punctuation",
    "script",
    "extra_text",
    "missing_text",
    "look_alike",
    "sound_alike",
    "swapped",
    "unrelated",
)
UNREADABLE = re.compile(
    r"[\[［【(（<〈](?:未知|不明|不清楚?|模糊(?:不清)?|看不清楚?|[無无]法(?:辨[識识認认]|[識识][別别])"
    r"|(?i:unk|unknown|unreadable|illegible|unclear)|[?？]+)[\]］】)）>〉]|[□■\ufffd?？]"
)
_DIGIT_MARK = re.compile(r"(?<=\d)\.(?=\d)|(?<!\w)-(?=\d)")
# Only forms that differ in width are mapped: NFKC at large would also turn ① into 1.
_OTHER_WIDTH = re.compile("[\u3000\uff01-\uffee]")

_FIRST_HAN = "\u3400"

TABLE = Path(__file__).with_name("shapes") / "shapes.tsv"  # written by tools/make_shapes.py
_PLAIN_TWINS = (
    "0OoDQ〇○",
    "1lI|i",
    "2Zz",
    "5Ss",
    "6Gb",
    "8B",
    "38",
    "9gq",
    "17",
    "UVuv",
    "Cc",
    "一-—_",
    "口O0",
)

_NO_TONES = dict.fromkeys(map(ord, "\u0300\u0301\u0304\u030c"))


def explain(label: str, reading: str) -> str | None:
    """Return the first of `KINDS` that fits, or None if the reading is right.

    It never returns `swapped`, which takes the whole document to see.
    """
    if reading == label:
        return None
    if len(UNREADABLE.findall(reading)) > len(UNREADABLE.findall(label)):
        return "unreadable"
    if not reading.strip():
        return "left_out"
    # Each step keeps the ones before it, so `script` also covers a reading that differs in width too.
    written = _letters(narrow(label)), _letters(narrow(reading))
    for kind, fold in (("width", narrow), ("case", str.casefold), ("punctuation", _letters)):
        label, reading = fold(label), fold(reading)
        if reading == label:
            return kind
    plain_label, plain_reading = simplified(label), simplified(reading)
    if plain_reading == plain_label:
        wrong = _wrong_forms(label, reading)
        return _likeness(wrong) if wrong else "script"
    if plain_label in plain_reading:
        return "extra_text"
    if reading and _is_part(plain_reading, plain_label):
        return "missing_text"
    if len(written[0]) != len(written[1]):
        return "unrelated"
    pairs = zip(*written, strict=True)
    return _likeness([pair for pair in pairs if len({simplified(it.casefold()) for it in pair}) > 1])


def count_kinds(kinds: Iterable[str | None]) -> dict[str, int]:
    """Count each kind that occurs, under the name `errors_<kind>`."""
    counts = Counter(kinds)
    return {f"errors_{kind}": counts[kind] for kind in KINDS if counts[kind]}


def narrow(text: str) -> str:
    """Replace full-width and half-width forms with the ordinary characters."""
    return normal_form("NFC", _OTHER_WIDTH.sub(lambda form: unicodedata.normalize("NFKC", form[0]), text))


def _letters(text: str) -> str:
    """Remove punctuation, but mark each decimal point and minus sign, since those change an amount."""
    return "\0".join("".join(filter(_is_letter, part)) for part in _DIGIT_MARK.split(text))


def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LNM"  # a vowel sign changes a name as a letter does


def _wrong_forms(label: str, reading: str) -> list[tuple[str, str]]:
    """List the characters that only share a Simplified form with the label's, as 發 does with 髮 in 理髮."""
    forms = [label, simplified(label), converter("s2t").convert(label)]
    return [
        (label[at], theirs)
        for at, theirs in enumerate(reading)
        if _standard(theirs) not in {_standard(form[at : at + 1]) for form in forms}
    ]


@cache
def _standard(character: str) -> str:
    """Replace a variant that Taiwan or Hong Kong prefers, such as 裡 for 裏."""
    converted: str = converter("hk2t").convert(converter("tw2t").convert(character))
    return converted


def _is_part(reading: str, label: str) -> bool:
    """Tell whether the reading is the label with some characters left out."""
    rest = iter(label)
    return all(character in rest for character in reading)


def _likeness(changed: list[tuple[str, str]]) -> str:
    tests: dict[str, Callable[[str, str], bool]] = {"look_alike": look_alike, "sound_alike": sound_alike}
    return next((kind for kind, alike in tests.items() if all(alike(*pair) for pair in changed)), "unrelated")


@cache
def converter(name: str) -> Any:
    from opencc import OpenCC

    return OpenCC(name)


@cache
def _simplify(character: str) -> str:
    if character < _FIRST_HAN or not character.isalpha():
        return character
    # Taiwan's and Hong Kong's standards each have variants that the other leaves alone.
    converted: str = converter("hk2s").convert(converter("tw2s").convert(character))
    return converted if len(converted) == 1 else character


def simplified(text: str) -> str:
    """Convert to Simplified Chinese one character at a time, so that no name is rewritten as a phrase."""
    return "".join(map(_simplify, text))


class _Shape(NamedTuple):
    strokes: int
    cangjie: str  # up to five parts, in the order of writing
    corners: list[str]  # the four-corner codes
    series: set[str]  # characters of one series share their phonetic component


@cache
def _shape_table() -> dict[str, str]:
    """Map each character to its row, which is parsed only if it is needed."""
    return {row[0]: row for row in TABLE.read_text(encoding="utf-8").splitlines()}


@cache
def _shape(character: str) -> _Shape | None:
    if not (row := _shape_table().get(character)):
        return None
    _, strokes, cangjie, corners, series = row.split("\t")
    return _Shape(int(strokes), cangjie, corners.split(), set(series.split()))


def look_alike(first: str, second: str) -> bool:
    """Tell whether two characters have similar shapes."""
    if first.isascii() or second.isascii():
        return any(first in twins and second in twins for twins in _PLAIN_TWINS)
    if not ((one := _shape(first)) and (other := _shape(second))):
        return False
    if one.series & other.series:
        return True
    strokes_apart = abs(one.strokes - other.strokes)
    shared_parts = Levenshtein.normalized_similarity(one.cangjie, other.cangjie)
    corners_apart = min((Hamming.distance(a, b) for a in one.corners for b in other.corners), default=4)
    return (
        (shared_parts >= 0.6 and strokes_apart <= 4)
        or (corners_apart == 0 and strokes_apart <= 3)
        or (shared_parts >= 0.5 and strokes_apart <= 2)
        or (corners_apart == 1 and shared_parts >= 0.25 and strokes_apart <= 2)
    )


@cache
def _reading_table() -> dict[str, str]:
    # Importing pypinyin would also load its phrases, which takes ten times as long.
    package = find_spec("pypinyin")
    assert package and package.origin
    table: dict[str, str] = json.loads(Path(package.origin).with_name("pinyin_dict.json").read_bytes())
    return table


@cache
def readings(character: str) -> frozenset[str]:
    """Return a Chinese character's readings without their tones. Any other character has none."""
    if character.isascii() or not (listed := _reading_table().get(str(ord(character)))):
        return frozenset()
    toneless = unicodedata.normalize("NFD", listed).translate(_NO_TONES)
    return frozenset(unicodedata.normalize("NFC", toneless).split(","))


def sound_alike(first: str, second: str) -> bool:
    """Tell whether two characters share a Mandarin reading, whatever its tone."""
    return not readings(first).isdisjoint(readings(second))
