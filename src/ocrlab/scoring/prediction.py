"""Gives the columns that every task's rows share: the raw answer, the prediction and the flags.

A flag says what went wrong with an answer, and never changes a score.
"""

import re
import zlib
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any

from ocrlab.scoring.clean.marks import REASONING_MARK
from ocrlab.scoring.postprocess import ECHO, ECHO_PHRASES, Reads, postprocess, storable

_CONTROL_TOKENS = re.compile(
    r"(?:<[|｜][^<>]{1,40}[|｜]>|</?s>|<(?:pad|unk|bos|eos|end_of_\w+)>|[\x00-\x1f\s])++"
)
_CANNOT = "法(?:辨[識识認认]|[識识][別别]|[讀读]取|看清|提供|[處处]理)"
# Where each choice of a pattern starts with a plain character, `re` skips ahead to the next such one.
_REFUSAL = re.compile(
    rf"無{_CANNOT}|无{_CANNOT}|抱歉|對不起|对不起|I(?<!\wI)(?:(?:'m| am) (?:sorry|unable)| cannot| can't)"
)
_MARKUP = re.compile(r"```|</?(?!think|thought)[A-Za-z][^<>]{0,200}>|\*\*")
_MARKUP_START = re.compile(r'#{1,6} |\s*\[?\{\s*"|\s*\["')
_SIGNS: dict[str, Callable[[str], object]] = {
    "prompt_echo": ECHO.search,
    "refusal": _REFUSAL.search,
    "markup": lambda text: _MARKUP_START.match(text) or _MARKUP.search(text),
    "thinking": REASONING_MARK.search,
}
TEXT_FLAGS = ("empty", "control_tokens", *_SIGNS, "loop")
_ECHOED_CHARACTERS = 16
_SHORTEST_ECHO = 12  # in bytes: four Chinese characters, or two English words
_LOOP_REPEATS, _LOOP_CHARACTERS = 3, 20
_LONG_ANSWER, _LOOP_COMPRESSION = 2000, 0.04
_NUMBER, _COUNTED_STEPS, _COUNTED_TAIL = re.compile("([0-9]{1,9})"), 20, 8000


def predict(
    answer: str, label: str, profile: str, prompt: str | None = None, reads: Reads = "text"
) -> dict[str, Any]:
    """Post-process and flag one raw answer."""
    prediction, steps = postprocess(answer, profile, reads)
    return {
        "raw": storable(answer),
        "prediction": storable(prediction),
        "steps": steps,
        "flags": flag_answer(answer, label, prompt),
    }


def flag_answer(answer: str, label: str = "", prompt: str | None = None) -> list[str]:
    """Return the flags of a raw answer. What the label shows too is on the image, and is not flagged."""
    if not answer.strip():
        return ["empty"]
    if answer == label:
        return []
    if _CONTROL_TOKENS.fullmatch(answer):
        return ["control_tokens"]
    flags = [flag for flag, shows in _SIGNS.items() if shows(answer) and not shows(label)]
    if "prompt_echo" not in flags and _echoes(answer, label, (prompt or "")[:_ECHOED_CHARACTERS]):
        flags.append("prompt_echo")
    if loops(answer) and not loops(label):
        flags.append("loop")
    return flags


def _echoes(answer: str, label: str, opening: str) -> bool:
    """Tell whether the answer holds the prompt's opening, or ends in an echo that was cut short."""
    if opening in answer and opening not in label:
        return True
    answer, starts = answer.rstrip(), _echo_starts(opening)
    return answer.endswith(starts) and not any(answer.endswith(it) and it in label for it in starts)


@lru_cache(maxsize=16)
def _echo_starts(opening: str) -> tuple[str, ...]:
    starts = (phrase[:end] for phrase in (opening, *ECHO_PHRASES) for end in range(len(phrase)))
    return tuple(start for start in starts if len(start.encode(errors="replace")) >= _SHORTEST_ECHO)


def loops(text: str) -> bool:
    """Tell whether the text ends in a repeated substring, or is long and nearly all repetition."""
    text = text.rstrip()
    if len(text) < _LOOP_CHARACTERS:
        return False
    for probe in (4, 32):
        if (earlier := text.rfind(text[-probe:], 0, -1)) < 0:
            break
        period = len(text) - probe - earlier
        # The span is one short of whole repeats, since the last one lacks its separator.
        span = max(period * _LOOP_REPEATS - 1, _LOOP_CHARACTERS)
        if span <= len(text) and text[-span:-period] == text[period - span :]:
            return True
    if _counts_on(text):
        return True
    data = text.encode(errors="replace")
    return len(text) > _LONG_ANSWER and len(zlib.compress(data)) < _LOOP_COMPRESSION * len(data)


def _counts_on(text: str) -> bool:
    """Tell whether the text ends in repeats that differ only by a rising number. The last may be cut off."""
    steps = _NUMBER.split(text[-_COUNTED_TAIL:])[-2 * _COUNTED_STEPS - 2 : -2]
    if len(steps) < 2 * _COUNTED_STEPS or len(set(steps[1::2])) > 1:
        return False
    return all(int(later) == int(earlier) + 1 for earlier, later in pairwise(steps[::2]))
