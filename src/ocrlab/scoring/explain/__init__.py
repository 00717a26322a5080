"""Why a wrong reading is wrong. An explanation never changes a score."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

from ocrlab.scoring.explain.script import simplified
from ocrlab.scoring.explain.shape import look_alike
from ocrlab.scoring.explain.sound import sound_alike

# In order of precedence.
KINDS = (
    "unreadable",
    "left_out",
    "width",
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
_NO_LETTER = re.compile(r"[\W_]+")
_DIGIT_MARK = re.compile(r"(?<=\d)\.(?=\d)|(?<!\w)-(?=\d)")
# Only forms that differ in width: NFKC at large would also turn ① into 1.
_NARROW = {code: unicodedata.normalize("NFKC", chr(code)) for code in (0x3000, *range(0xFF01, 0xFFEF))}


def explain(label: str, reading: str) -> str | None:
    """The first of `KINDS` that fits; None if the reading is right. `swapped` needs the whole document."""
    if reading == label:
        return None
    if len(UNREADABLE.findall(reading)) > len(UNREADABLE.findall(label)):
        return "unreadable"
    if not reading.strip():
        return "left_out"
    # Each step keeps the ones before it, so `script` also covers a reading that differs in width too.
    for kind, fold in (("width", narrow), ("punctuation", _letters)):
        label, reading = fold(label), fold(reading)
        if reading == label:
            return kind
    plain_label, plain_reading = simplified(label), simplified(reading)
    if plain_reading == plain_label:
        return "script"
    if plain_label in plain_reading:
        return "extra_text"
    if reading and _is_part(plain_reading, plain_label):
        return "missing_text"
    return _likeness(label, reading)


def count_kinds(kinds: Iterable[str | None]) -> dict[str, int]:
    """`errors_<kind>` for each kind that occurs."""
    counts = Counter(kinds)
    return {f"errors_{kind}": counts[kind] for kind in KINDS if counts[kind]}


def narrow(text: str) -> str:
    return unicodedata.normalize("NFC", text.translate(_NARROW))


def _letters(text: str) -> str:
    """A decimal point or a minus sign is no mere punctuation: it changes the amount."""
    return "\0".join(_NO_LETTER.sub("", part) for part in _DIGIT_MARK.split(text))


def _is_part(reading: str, label: str) -> bool:
    rest = iter(label)
    return all(character in rest for character in reading)


def _likeness(label: str, reading: str) -> str:
    if len(label) != len(reading):
        return "unrelated"
    changed = [
        (ours, theirs)
        for ours, theirs in zip(label, reading, strict=True)
        if simplified(ours) != simplified(theirs)
    ]
    tests: dict[str, Callable[[str, str], bool]] = {"look_alike": look_alike, "sound_alike": sound_alike}
    return next((kind for kind, alike in tests.items() if all(alike(*pair) for pair in changed)), "unrelated")
