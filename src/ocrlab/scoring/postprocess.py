"""Turns a raw answer into a prediction, by a profile of named steps.

`none`, `minimal` and `aligned` follow the Open Culture Foundation's 2026 study.
"""

import json
import re
from collections.abc import Callable, Sequence
from typing import Literal

from ocrlab._util.own_step import OWN_STEP, own_step, source_stamp
from ocrlab.errors import UserError, unknown
from ocrlab.scoring import clean
from ocrlab.scoring.clean.markdown import plain_text
from ocrlab.scoring.clean.marks import REASONING_MARK, after_reasoning
from ocrlab.scoring.unicode_forms import normal_form

Step = Callable[[str], str]
# What a task's labels are. For all but Markdown, a converted page goes on to become plain text.
Reads = Literal["markdown", "text", "fields"]

ECHO_PHRASES = (
    "你是一個專業的OCR",
    "你是一个专业的OCR",
    "OCR文本辨識引擎",
    "OCR文字辨識引擎",
    "OCR文本辨识引擎",
    "OCR文字辨识引擎",
    "請仔細觀察圖片",
    "请仔细观察图片",
    "不要加任何解釋",
    "不要加任何解释",
)
ECHO = re.compile("|".join(ECHO_PHRASES))
SURROGATE = re.compile("[\ud800-\udfff]")  # half a surrogate pair, which JSON can carry and UTF-8 cannot
_JSON_TEXT_KEYS = ("text", "content", "value", "caption")
_LEADING_LABEL = re.compile(r"\A(?:文字|文本|辨識結果|OCR結果|answer|text|ocr)\s*[:：]", re.IGNORECASE)
_MAX_ALIGNED_LENGTH = 200


def line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def nfc(text: str) -> str:
    return normal_form("NFC", text)


def trim(text: str) -> str:
    return text.strip()


def fenced_block(text: str) -> str:
    lines = text.splitlines()
    fenced = text.startswith("```") and text.endswith("```") and len(lines) > 2
    return "\n".join(lines[1:-1]).strip() if fenced else text


def straight_quotes(text: str) -> str:
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def thinking(text: str) -> str:
    return text.rpartition("</think>")[2].strip()


def prompt_echo(text: str) -> str:
    return ECHO.split(text, maxsplit=1)[0].strip()


def json_array(text: str) -> str:
    if not text.startswith("["):
        return text
    try:
        items = json.loads(text)
    except (ValueError, RecursionError):
        return text
    parts = []
    for item in items:
        parts += [item.get(key) for key in _JSON_TEXT_KEYS] if isinstance(item, dict) else [item]
    return "".join(part for part in parts if isinstance(part, str)) or text


def code_fences(text: str) -> str:
    return re.sub(r"\A```[A-Za-z]*\n?", "", text).removesuffix("```").strip()


def html_tags(text: str) -> str:
    # No tag closes after the last `>`; searching there would take quadratic time on a loop of `<`.
    head, closer, tail = text.rpartition(">")
    return (re.sub(r"<[^>]+>", "", head + closer) + tail).strip()


def leading_label(text: str) -> str:
    return _LEADING_LABEL.sub("", text).strip()


def quotes(text: str) -> str:
    quoted = len(text) > 1 and text[0] in "\"'「『“‘" and text[-1] in "\"'」』”’"
    return text[1:-1].strip() if quoted else text


def line_breaks(text: str) -> str:
    return re.sub(r"[\r\n\t]", "", text)


def repeats(text: str) -> str:
    """Shorten four or more equal characters to one. That turns 100000 into 10, so it is in no default."""
    return re.sub(r"(.)\1{3,}", r"\1", text)


def length_cap(text: str) -> str:
    return text[:_MAX_ALIGNED_LENGTH]


PROFILES: dict[str, tuple[Step, ...]] = {
    "none": (line_ends, nfc, trim),
    "minimal": (trim, fenced_block, straight_quotes),
    "aligned": (
        trim,
        thinking,
        prompt_echo,
        json_array,
        code_fences,
        html_tags,
        leading_label,
        quotes,
        line_breaks,
        repeats,
        length_cap,
    ),
    "page": (*clean.STEPS, trim),
    "raw": (),
    "clean": clean.STEPS,
}


def check_profile(given: str | Sequence[str]) -> str:
    """Returns profiles and steps of the user's own, as a list or with commas, in their one spelling."""
    names = _names(given if isinstance(given, str) else ",".join(map(str, given)))
    for name in names:
        if name not in PROFILES and not OWN_STEP.fullmatch(name):
            problem = unknown("post-processing profile", name, PROFILES)
            raise UserError(f"{problem} A step of your own is named as module:function.")
    return ",".join(names)


def profile_conditions(profile: str) -> dict[str, str]:
    """Returns the conditions that a profile sets, among them the source of the user's own steps."""
    stamps = [source_stamp(name) for name in own_steps(profile)]
    return {"postprocess": profile} | ({"postprocess_code": ",".join(stamps)} if stamps else {})


def own_steps(profile: str) -> list[str]:
    return [name for name in _names(profile) if name not in PROFILES]


def postprocess(answer: str, profile: str, reads: Reads = "markdown") -> tuple[str, list[str]]:
    """Returns the prediction, and the names of the steps that changed it."""
    fired = []

    def apply(step: Step, name: str = "") -> bool:
        nonlocal answer
        before, answer = answer, step(answer)
        if answer != before:
            fired.append(name or step.__name__)
        return answer != before

    for name in _names(profile):
        # These may strip the marks of reasoning, after which its names would pass for the answer's.
        if (
            reads == "fields"
            and (name == "aligned" or name not in PROFILES)
            and REASONING_MARK.search(answer)
        ):
            apply(after_reasoning, "reasoning")
        if name not in PROFILES:
            apply(own_step(name), name)
            continue
        changed_by = [step for step in PROFILES[name] if apply(step)]
        if reads != "markdown" and any(step in clean.PAGE_FORMATS for step in changed_by):
            apply(plain_text)
    return answer, fired


def is_unconverted(answer: str, prediction: str, profile: str) -> bool:
    """Tells whether an answer is in a format that `clean` converts and this profile does not."""
    if not {"clean", "page"}.isdisjoint(_names(profile)):
        return False
    text = prediction if own_steps(profile) else answer
    return any(step(text) != text for step in clean.STEPS)


def _names(profile: str) -> list[str]:
    return [name.strip() for name in profile.split(",")]


def storable(text: str) -> str:
    """Replace each lone surrogate with U+FFFD, so that it can be stored and still counts as wrong."""
    return SURROGATE.sub("\ufffd", text)
