"""Converts the formats that are JSON. Any other JSON, such as an answer by field, stays."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ocrlab.scoring.clean.markdown import display_formula, heading, paragraphs, unfenced

Item = dict[str, Any]

_ARRAY = re.compile(r'\s*+(?:```(?:json)?\s*+)?\[\s*+(?=\{\s*+")')
_NEXT_ITEM = re.compile(r'(?<=\})\s*+,\s*+(?=\{\s*+"\w++"\s*+:)')
_DOTS_CATEGORY = re.compile(
    r'"category":\s*+"(?:Caption|Footnote|Formula|List-item|Page-footer|Page-header|Picture|Section-header'
    r'|Table|Text|Title)"'
)
_OLMOCR = re.compile(r'\s*+(?:```(?:json)?\s*+)?\{\s*+"(?:primary_language|natural_text)"')
_NATURAL_TEXT = re.compile(r'"natural_text"\s*+:\s*+("(?:[^"\\]|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])*+)')
_MINERU_KEYS = (
    *("table_caption", "image_caption", "img_caption", "code_caption"),
    *("text", "table_body", "code_body", "list_items"),
    *("table_footnote", "image_footnote", "img_footnote"),
)
_DECODER = json.JSONDecoder(strict=False)  # models write line breaks inside strings


def dots_layout(text: str) -> str:
    if '"bbox"' not in text or not _ARRAY.match(text) or not _DOTS_CATEGORY.search(text):
        return text
    return paragraphs(
        display_formula(block) if item.get("category") == "Formula" else block
        for item in _items(text)
        for block in _strings(item, "text")
    )


def mineru_content_list(text: str) -> str:
    items = _items(text) if '"page_idx"' in text else []
    if not any("type" in item and "page_idx" in item for item in items):
        return text
    return paragraphs(block for item in items for block in _mineru_blocks(item))


def _mineru_blocks(item: Item) -> Iterator[str]:
    level = item.get("text_level")
    for key in _MINERU_KEYS:
        block = "\n".join(_strings(item, key))
        if item.get("type") == "equation":
            yield display_formula(block)
        else:
            yield heading(block, level) if level and isinstance(level, int) else block


def qwen_spotting(text: str) -> str:
    if '"bbox_2d"' not in text or '"text_content"' not in text or not _ARRAY.match(text):
        return text
    return "\n".join(line for item in _items(text) for line in _strings(item, "text_content"))


def olmocr_json(text: str) -> str:
    """Gives the text of the first olmOCR's answer, which may be null."""
    if not _OLMOCR.match(text) or '"is_rotation_valid"' not in text:
        return text
    found = _NATURAL_TEXT.search(text)
    return str(_DECODER.decode(found[1] + '"')).strip() if found else ""


def _items(text: str) -> list[Item]:
    """Reads the whole objects of an array, which may be cut off or have a broken one among them."""
    if not (start := _ARRAY.match(text)):
        return []
    items = _decoded(unfenced(text))
    if not isinstance(items, list):
        items = [_decoded(piece) for piece in _NEXT_ITEM.split(text[start.end() :])]
    return [item for item in items if isinstance(item, dict)]


def _decoded(text: str) -> object:
    with suppress(ValueError, RecursionError):
        return _DECODER.raw_decode(text)[0]
    return None


def _strings(item: Item, key: str) -> list[str]:
    value = item.get(key)
    return [text for text in (value if isinstance(value, list) else [value]) if isinstance(text, str)]
