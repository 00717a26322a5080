"""Converts the formats that are Markdown with a model's own marks in it."""

import re

from ocrlab.scoring.clean.markdown import outside_code, unfenced, without_code, without_cut_tag

_LABELS = "text|title|sub_title|table|table_caption|table_footnote|image|image_caption|equation"
_REF_START = re.compile(r"^[ \t]*+<\|ref\|>(?! )", re.MULTILINE)
_REF = re.compile(
    r"<\|ref\|>((?:[^<]|<(?!\|))*+)(?:<\|/ref\|>(?:\s*+<\|det\|>[\[\]\d, ]*+(?:<\|/det\|>)?)?|\Z)[ \r]*+\n?"
)
_BOXES = r"\[\[\d++(?:, ?\d++){3}\][\[\]\d, ]*+"
_KNOWN_HEAD = re.compile(rf"^ ?(?:{_LABELS}){_BOXES}\r?$", re.MULTILINE)
_BARE_HEAD = re.compile(rf"^ ?(?:[a-z_]++{_BOXES}\r?(?:\n|\Z)|(?:{_LABELS})\[[\[\]\d, ]*+\Z)", re.MULTILINE)
_FRONT_MATTER = re.compile(
    r"\s*+---\r?\n(?=primary_language:)"
    r"(?:(?:primary_language|is_rotation_valid|rotation_correction|is_table|is_diagram):.*+\n?)++"
    r"(?:---|[\w-]*+\Z)"
)
_FIGURE = re.compile(r"!\[[^\[\]]*+\]\(page_[\d_]++\.png\)")
_QWEN_PLACE = re.compile(r"^<!-- (?:Image|Table) \([\d, ]*+(?:\) -->|[) -]*+\Z)[ \r]*+\n?", re.MULTILINE)
_NANONETS = "img|watermark|page_number|signature"
_NANONETS_LINE = re.compile(rf"^<(?:{_NANONETS})>(?! )|</(?:{_NANONETS})>(?:[ \r]*+$|</td>)", re.MULTILINE)
_NANONETS_SPAN = re.compile(rf"<({_NANONETS})>((?:(?!</?(?:{_NANONETS})>).)*+)(</\1>|\Z)", re.DOTALL)
_MISSING_PAGE = re.compile(r"^\[MISSING_PAGE_(?:EMPTY:\d++|FAIL:\d++|POST)\]", re.MULTILINE)


def deepseek_grounding(text: str) -> str:
    """Removes DeepSeek-OCR's head lines. In an answer that has nothing else, they hold the reading."""
    if "<|ref|>" in text and _REF_START.search(without_code(text)):
        parts = _REF.split(without_cut_tag(text))
        refs, between = parts[1::2], parts[::2]
        if "".join(between).strip():
            parts[1::2] = ("" if re.fullmatch("[a-z_]*", ref) else f"{ref}\n" for ref in refs)
        elif all(re.fullmatch(_LABELS, ref) for ref in refs) and (
            "image" in refs or not text.endswith("<|/det|>")
        ):
            return ""  # a page with only a picture, or one cut off before its first text
        else:
            parts = [f"{ref}\n" for ref in refs]
        page = "".join(parts)
    elif "[[" in text and _KNOWN_HEAD.search(text):  # the server has dropped the special tokens
        if (page := outside_code(text, lambda part: _BARE_HEAD.sub("", part))) == text:
            return text
    else:
        return text
    return page.replace("<center>", "").replace("</center>", "").strip()


def olmocr_front_matter(text: str) -> str:
    """Removes olmOCR's metadata, and its descriptions of figures."""
    found = _FRONT_MATTER.match(text)
    return _FIGURE.sub("", text[found.end() :]).strip() if found else text


def qwen_markdown(text: str) -> str:
    """Removes the comments that place Qwen-VL's pictures and tables, and the fence around its page."""
    if "<!-- " not in text or not _QWEN_PLACE.search(without_code(unfenced(text))):
        return text
    return _QWEN_PLACE.sub("", unfenced(text)).strip()


def nanonets_tags(text: str) -> str:
    """Unwraps the text that is on the page, and drops the descriptions of pictures."""
    if not _NANONETS_SPAN.search(text):
        return text
    return outside_code(text, _without_nanonets_tags)


def _without_nanonets_tags(text: str) -> str:
    def content(span: re.Match[str]) -> str:
        starts_line = text[span.start() - 1 : span.start()] in ("", "\n")
        if not span[3] and (not starts_line or "\n\n" in span[2]):  # only the last block can be cut off
            return span[0]
        return "" if span[1] == "img" else without_cut_tag(span[2])

    return _NANONETS_SPAN.sub(content, text) if _NANONETS_LINE.search(text) else text


def nougat_missing_pages(text: str) -> str:
    return outside_code(text, lambda part: _MISSING_PAGE.sub("", part)) if "[MISSING_" in text else text
