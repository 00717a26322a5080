"""Completes a page's label with all that our reader takes as optional and the official evaluator does not."""

from itertools import count
from typing import Any

from ocrlab.tasks.omnidocbench import CONTENT_OF

_ENDS = ("source_anno_id", "target_anno_id")


def complete_label(record: dict[str, Any], name: str) -> dict[str, Any]:
    """Return the page under another image name, with each gap filled as our scorer reads it."""
    blocks, info = record["layout_dets"], record["page_info"]
    links = [
        link
        for link in (record.get("extra") or {}).get("relation") or []
        if link.get("relation_type") and all(link.get(end) is not None for end in _ENDS)
    ]
    taken = {block.get("anno_id") for block in blocks} | {link[end] for link in links for end in _ENDS}
    spare_ids = (number for number in count() if number not in taken)
    return {
        "page_info": info | {"image_path": name, "page_attribute": info.get("page_attribute") or {}},
        "layout_dets": [_complete_block(block, next(spare_ids)) for block in blocks],
        "extra": {"relation": links},
    }


def _complete_block(block: dict[str, Any], spare_id: int) -> dict[str, Any]:
    # A block of any kind needs a text once a link joins it to another.
    defaults = {"anno_id": spare_id, "order": None, "ignore": False, "text": ""}
    defaults[CONTENT_OF.get(block["category_type"], "text")] = ""
    attribute = block["attribute"] if isinstance(block.get("attribute"), dict) else {}
    missing = {key: value for key, value in defaults.items() if block.get(key) is None}
    return block | missing | {"attribute": attribute}
