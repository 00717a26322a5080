"""Removes reasoning, the marks around an answer, and the coordinates beside it."""

import re

from ocrlab.scoring.clean.markdown import outside_code, without_cut_tag

_OPENERS = ("<think>", "<thought>", "◁think▷", "<|channel>thought")
_CLOSERS = ("</think>", "</thought>", "◁/think▷", "<channel|>")
REASONING_MARK = re.compile("|".join(map(re.escape, _OPENERS + _CLOSERS)))
_END_TOKEN = re.compile(
    r"(?<![ `])(?:<\|(?:end_of_text|endoftext|im_end|eot_id)\|>|<end_of_(?:utterance|turn)>"
    r"|<｜end▁of▁sentence｜>)\s*+\Z"
)
_BLANK = re.compile(r"\s*")
_BOX_START, _BOX_END = "<|begin_of_box|>", "<|end_of_box|>"
_OPENED_BOX = re.compile(r"<\|begin_of_box\|>(?![ `])")
_BOXED_COORDINATES = re.compile(r"<\|begin_of_box\|>\[\[\d++(?:, ?\d++){3}\][\[\]\d, ]*+<\|end_of_box\|>")
_LOC = r"<\|LOC_\w++\|>"
_LOC_RUN = re.compile(rf"(?:{_LOC})++[ \r]*+\n?")
_PLACED_LINE = re.compile(rf"{_LOC}(?:(?:{_LOC}){{3}}|[ \r]*+$)", re.MULTILINE)
_MINERU_BLOCK = re.compile(r"<\|box_start\|>[\d ]*+(?:<\|\w++\|>\w*+)*+")
_CORNERS = re.compile(r"\((\d{1,4}),(\d{1,4})\),\((\d{1,4}),(\d{1,4})\)")
_CUT_CORNERS = re.compile(r"\(\d{0,4}(?:,\d{0,4}(?:\)(?:,(?:\(\d{0,4}(?:,\d{0,4})?)?)?)?)?\Z")
_LEAST_SIDE, _SCALE = 5, 1000


def end_token(text: str) -> str:
    """Removes the token that ends an answer, which comes along where special tokens are kept."""
    return _END_TOKEN.sub("", text) if text.rstrip().endswith(">") else text


def reasoning(text: str) -> str:
    """Returns what a model answered after its reasoning. Reasoning that never ends leaves nothing."""
    start = 0  # of the answer
    blank_until = _skip_blank(text, 0)
    inside = mentioned = False
    for mark in REASONING_MARK.finditer(text):
        if mark[0] in _OPENERS:
            if mark.start() == blank_until:
                inside = True
            elif not inside:
                mentioned = True
        elif inside or not (mentioned or _is_quoted(mark)):  # the prompt may hold the opening mark
            start = blank_until = _skip_blank(text, mark.end())
            inside = False
    if inside:
        return ""
    return text[start:].rstrip() if start else text


def after_reasoning(text: str) -> str:
    """Returns the part of an answer that may be searched for a name. In doubt, a mark is a mark."""
    marks = list(REASONING_MARK.finditer(text))
    start = next((mark.end() for mark in reversed(marks) if mark[0] in _CLOSERS), 0)
    end = next((mark.start() for mark in marks if mark.start() >= start), len(text))
    return text[start:end].strip()


def _skip_blank(text: str, position: int) -> int:
    blank = _BLANK.match(text, position)
    return blank.end() if blank else position


def _is_quoted(mark: re.Match[str]) -> bool:
    """Tells whether a mark stands in a sentence, as a word does."""
    before, after = mark.string[mark.start() - 1 : mark.start()], mark.string[mark.end() : mark.end() + 1]
    if mark.string.endswith((". ", "。 "), 0, mark.start()):
        return False
    return bool(before and after) and before in " `\"'(「“" and after in " `\"'.,)」”"


def answer_marks(text: str) -> str:
    """Unwraps GLM's `<answer>` and its box marks, and drops a box that holds only coordinates."""
    if (answer := text.strip()).startswith("<answer>"):
        inner, closer, rest = answer.removeprefix("<answer>").partition("</answer>")
        if not rest and (closer or not inner.startswith(" ")):
            text = answer = (inner if closer else without_cut_tag(inner)).strip()
    if answer.startswith(_BOX_START) or answer.endswith(_BOX_END) or _OPENED_BOX.search(answer):
        answer = _BOXED_COORDINATES.sub("", answer).strip() or answer
        return without_cut_tag(answer).replace(_BOX_START, "").replace(_BOX_END, "").strip()
    return text


def paddle_coordinates(text: str) -> str:
    """Removes the `<|LOC_n|>` tokens that end each of PaddleOCR-VL's lines."""
    if "<|LOC_" not in text or not _PLACED_LINE.search(whole := without_cut_tag(text)):
        return text
    return outside_code(whole, lambda part: _LOC_RUN.sub("\n", part))


def mineru_layout(text: str) -> str:
    """Removes MinerU2.5's layout blocks, which hold a box and a type but no reading."""
    if not re.match(r"\s*+<\|box_start\|>\d", text):
        return text
    return _MINERU_BLOCK.sub("", without_cut_tag(text)).strip()


def hunyuan_coordinates(text: str) -> str:
    """Gives a line for each `text(x1,y1),(x2,y2)`, unless they are pairs of points in prose."""
    if "),(" not in text:
        return text
    *parts, rest = _CORNERS.split(text.strip())
    lines, boxes = parts[::5], [parts[at + 1 : at + 5] for at in range(0, len(parts), 5)]
    last = _CUT_CORNERS.sub("", rest)
    if not lines or (len(lines) == 1 and rest and last == rest):
        return text
    fitting = sum(bool(line[-1:].strip()) and _is_box(box) for line, box in zip(lines, boxes, strict=True))
    if 2 * fitting < len(lines) or last.startswith(tuple(" .,;。，、；")):  # the sentence goes on
        return text
    return "\n".join(line.strip() for line in (*lines, last)).strip()


def _is_box(corners: list[str]) -> bool:
    left, top, right, bottom = map(int, corners)
    return left + _LEAST_SIDE <= right <= _SCALE and top + _LEAST_SIDE <= bottom <= _SCALE
