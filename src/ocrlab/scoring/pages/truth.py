"""Reads a page's ground truth into the lists of items that are matched."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ocrlab.scoring.pages.items import DISPLAY, Item, ItemKind

PageRecord = Mapping[str, Any]  # one record of OmniDocBench's JSON
BlockRecord = Mapping[str, Any]

SCORED_TEXT = ("text_block", "title", "code_txt", "code_txt_caption", "reference")
# These take their part of the answer out of the matching, and are never scored.
SIDE_TEXT = (
    "equation_caption",
    "figure_caption",
    "figure_footnote",
    "table_caption",
    "table_footnote",
    "code_algorithm",
    "code_algorithm_caption",
    "header",
    "footer",
    "page_footnote",
    "page_number",
)
_RANK = {category: rank for rank, category in enumerate((*SCORED_TEXT, *SIDE_TEXT, DISPLAY, "table"))}
_KIND_AND_FIELD = {DISPLAY: (ItemKind.FORMULA, "latex"), "table": (ItemKind.TABLE, "html")}


@dataclass(frozen=True)
class PageTruth:
    """These are a page's items in reading order, as each of the three matchings takes them."""

    mixed: list[Item]  # text and formulas
    formulas: list[Item]
    tables: list[Item]


def read_truth(page: PageRecord) -> PageTruth:
    items = _items(page)
    return PageTruth(
        [item for item in items if item.kind is not ItemKind.TABLE],
        [item for item in items if item.kind is ItemKind.FORMULA],
        [item for item in items if item.kind is ItemKind.TABLE],
    )


def flatten_page(page: PageRecord) -> str:
    """Return the page as one Markdown text in reading order.

    Blocks that have no order come last, except for headers, which come first.
    """
    items = sorted(_items(page), key=lambda item: not item.order and item.category != "header")
    return "\n\n".join(content for item in items if (content := item.content.strip()))


def all_content(page: PageRecord) -> str:
    """Return everything that is written on the page, whether it is scored or not."""
    blocks = sorted(page["layout_dets"], key=lambda block: block.get("order") or 0)
    return "\n".join(_item(block).content for block in blocks)


def _items(page: PageRecord) -> list[Item]:
    items = [_item(block) for block in _blocks(page) if block["category_type"] in _RANK]
    return sorted(items, key=lambda item: (item.order, _RANK[item.category]))


def _item(block: BlockRecord) -> Item:
    kind, field = _KIND_AND_FIELD.get(block["category_type"], (ItemKind.TEXT, "text"))
    given = block.get("attribute")
    attributes = tuple(f"{key}={value}" for key, value in given.items()) if isinstance(given, dict) else ()
    content, order = str(block.get(field) or ""), block.get("order") or 0
    return Item(kind, block["category_type"], content, order=order, attributes=attributes)


def _blocks(page: PageRecord) -> list[BlockRecord]:
    """Return the blocks that are not ignored. A paragraph that continues in another column is one block."""
    groups = _truncated_groups(page)
    linked = {id(block) for group in groups for block in group}
    blocks = [block for block in page["layout_dets"] if id(block) not in linked and not block.get("ignore")]
    for group in groups:
        if not any(block.get("ignore") for block in group):
            group.sort(key=lambda block: block.get("order") or 0)
            text = "".join(str(block.get("text") or "") for block in group)
            first = group[0]
            blocks.append(
                {"category_type": first["category_type"], "order": first.get("order"), "text": text}
            )
    return blocks


def _truncated_groups(page: PageRecord) -> list[list[BlockRecord]]:
    """Group the blocks that `truncated` links join into one paragraph."""
    groups: list[set[Any]] = []
    for relation in (page.get("extra") or {}).get("relation") or []:
        if relation.get("relation_type") == "truncated":
            ends = {relation.get("source_anno_id"), relation.get("target_anno_id")} - {None}
            joined = ends.union(*(group for group in groups if group & ends))
            groups = [*(group for group in groups if not group & ends), joined]
    found = ([block for block in page["layout_dets"] if block.get("anno_id") in ids] for ids in groups)
    return [group for group in found if group]
