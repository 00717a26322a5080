"""Reads OmniDocBench's JSON format, and knows the names of its prediction files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ocrlab.data.formats.base import InputRow, Matched, OwnFormat, ReadContext
from ocrlab.data.formats.json_files import first_item, json_items
from ocrlab.data.predictions import read_answer_files
from ocrlab.errors import UserError
from ocrlab.records import PackedAnnotation, Sample

# Never scored, and most of the file's size.
_SPAN_LEVEL = ("line_with_spans", "merge_list")
CONTENT_OF = {"table": "html", "equation_isolated": "latex"}
_ENDS = ("source", "target")
_TYPES = {
    "text": ("a string", str),
    "latex": ("a string", str),
    "html": ("a string", str),
    "order": ("a number", int | float),
    "ignore": ("true or false", bool | int),
    "anno_id": ("a number or a string", int | float | str),
}


class OmniDocBench(OwnFormat):
    file_names = ("omnidocbench.json",)
    image_folder = "images"

    def recognises(self, path: Path, encoding: str | None) -> bool:
        return is_omnidocbench(first_item(path, encoding))

    def read(self, path: Path, context: ReadContext) -> Iterator[InputRow]:
        for location, page in json_items(path, context):
            try:
                sample = page_sample(page)
            except UserError as error:
                context.report(location, str(error))
            else:
                packed = PackedAnnotation.of(sample.annotation)
                yield InputRow(location, sample.id, sample.text, sample.attributes, packed)

    def read_answers(self, path: Path, samples: Sequence[Sample], context: ReadContext) -> Matched | None:
        if path.is_dir() and "page" in samples[0].annotation:
            return read_answer_files(path, samples, context, prediction_names)
        return None


def is_omnidocbench(item: dict[str, Any]) -> bool:
    return "layout_dets" in item or ("page_info" in item and "text" not in item)


def prediction_names(image: str) -> list[str]:
    """Lists the files that the official evaluator tries for a page, in its order."""
    stem = image[:-4]
    short = stem.replace(".pdf", "")
    return list(dict.fromkeys([f"{stem}.md", f"{short}.mmd", f"{short}.md", f"{image}.md"]))


def page_sample(page: Any) -> Sample:
    from ocrlab.scoring.pages import flatten_page

    info = page.get("page_info") if isinstance(page, dict) else None
    if not isinstance(info, dict) or not isinstance(info.get("image_path"), str):
        raise UserError("a page has no page_info.image_path")
    image = info["image_path"].replace("\\", "/").rpartition("/")[2]
    if problem := _page_problem(page):
        raise UserError(f"{image}: {problem}")
    record = {
        "page_info": info | {"image_path": image, "page_attribute": info.get("page_attribute") or {}},
        "layout_dets": [
            {key: value for key, value in block.items() if key not in _SPAN_LEVEL}
            for block in page["layout_dets"]
        ],
        "extra": {"relation": (page.get("extra") or {}).get("relation") or []},
    }
    attributes = _attributes(info.get("page_attribute") or {})
    return Sample(image, flatten_page(record), attributes, {"page": record})


def _attributes(given: dict[str, Any]) -> dict[str, str]:
    """Returns the official labels. Each entry of a list is one of its own, unless it is about tables."""
    single = {key: str(value) for key, value in given.items() if not isinstance(value, list | None)}
    return single | {
        f"{key}.{entry}": "yes"
        for key, entries in given.items()
        if isinstance(entries, list)
        for entry in entries
        if "table" not in str(entry)
    }


def _page_problem(page: dict[str, Any]) -> str | None:
    if not isinstance(page["page_info"].get("page_attribute") or {}, dict):
        return "page_info.page_attribute is not an object"
    if not _are_objects(page.get("layout_dets")):
        return "layout_dets is not a list of blocks"
    extra = page.get("extra") or {}
    if not isinstance(extra, dict) or not _are_objects(relations := extra.get("relation") or []):
        return "extra.relation is not a list of links"
    if any(isinstance(link.get(f"{end}_anno_id"), list | dict) for link in relations for end in _ENDS):
        return "a link of extra.relation must join two anno_id values"
    for number, block in enumerate(page["layout_dets"], 1):
        if problem := _block_problem(block):
            return f"block {number}: {problem}"
    return None


def _block_problem(block: dict[str, Any]) -> str | None:
    if not isinstance(category := block.get("category_type"), str):
        return "it has no category_type"
    for key, (wanted, kind) in _TYPES.items():
        if block.get(key) is not None and not isinstance(block[key], kind):
            return f"{key} must be {wanted}, not {block[key]!r:.40}"
    content = CONTENT_OF.get(category)
    if content and content not in block and block.get("text") and not block.get("ignore"):
        return f"the content of a block of type {category} belongs in '{content}', not in 'text'"
    return None


def _are_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
