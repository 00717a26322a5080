"""Reads the text out of annotations and engines' results, so that no box or score counts as text."""

import ast
import json
import re
import warnings
from collections.abc import Collection
from typing import Any

from ocrlab.data.formats.layout_xml import layout_text
from ocrlab.errors import UserError

WAY_OUT = "Give each image its plain text: in a table with the columns image and text, or in a .txt file"
_UNREADABLE = "###"
_TEXT_KEYS = ("transcription", "text", "words", "txt", "rec_text", "utf8_string", "value", "content")
_BOX_KEYS = {"points", "box", "bbox", "polygon", "poly", "quad", "text_region", "boundingBox", "location"}
_SCORE_KEYS = {"confidence", "score", "conf", "rec_score"}
# A model's own page format is left to post-processing, and its JSON by field to the scorer.
_MODEL_KEYS = {"category", "bbox_2d", "box_2d", "type", "name", "field", "key"}
_FOREIGN = {
    "a Donut label (gt_parse) of fields": {"gt_parse"},
    "a Donut label (gt_parses) of questions": {"gt_parses"},
    "a COCO file": {"images", "annotations"},
    "a COCO-Text file": {"imgs", "anns"},
    "a Label Studio export": {"data", "annotations"},
    "a LabelMe file": {"shapes", "imagePath"},
    "a VGG Image Annotator file": {"regions", "file_attributes"},
    "a CORD label": {"valid_line"},
    "an Amazon Textract result": {"Blocks"},
    "a Google Vision result": {"textAnnotations"},
    "a Google Vision document": {"fullTextAnnotation"},
    "an Azure result": {"analyzeResult"},
    "an Azure Read result": {"readResult"},
    "a Baidu OCR result": {"words_result"},
    "a Tencent OCR result": {"TextDetections"},
    "a Surya result": {"text_lines"},
}
_NUMBER = r"-?\d+(?:\.\d+)?"
_QUAD = re.compile(rf"((?:{_NUMBER} *[,\t] *){{8}})(.*)")
_RECTANGLE = re.compile(rf'((?:{_NUMBER} *[,\t] *){{4}}|(?:{_NUMBER} +){{4}}(?="))(.*)')
_SCRIPT = re.compile(r"(Arabic|Latin|Chinese|Japanese|Korean|Bangla|Hindi|Symbols|Mixed|None),|[01],(?=\")")
_FOREIGN_LINES = {
    "a list of polygons' coordinates": re.compile(rf"(?:{_NUMBER}, ?){{14,}}.*[^\d., ].*|x: \[\[\d.*"),
    "a Tesseract box file": re.compile(r"\S{1,4}( \d+){4} 0|WordStr( \d+){5} #.*|\s*( \d+){4} 0"),
    "a list of YOLO's coordinates": re.compile(r"\d+( [01]\.\d{3,}){4,}"),
}
_TESSERACT_TSV = "level\tpage_num\tblock_num\t"
_NUMPY = re.compile(r"\b(?:np\.\w+|array)(?=\()|, dtype=\w+")


def plain_text(content: str, is_answer: bool = False) -> str:
    """Returns an annotation's text, a box a line, and other content as it is. One not read is refused."""
    start = content.lstrip()
    if start.startswith("<"):
        text = layout_text(start)
    elif start.startswith(("[", "{", "(")):
        text = _record_text(_parsed(start), is_answer)
    elif start.startswith(_TESSERACT_TSV):
        text = _tesseract_text(start)
    else:
        text = _box_file_text(start) if "," in start or start.count(" ") > 3 or "\t" in start else None
    return content if text is None else text


def foreign_format(keys: Collection[str]) -> str | None:
    """Words the refusal of a JSON object that is a known tool's, and is not read."""
    name = next((name for name, marks in _FOREIGN.items() if all(mark in keys for mark in marks)), None)
    return name and f"it is {name}, which is not read. {WAY_OUT}"


def unquoted(text: str) -> str:
    """Removes the quotes of ICDAR's files, in which a backslash escapes one."""
    return re.sub(r'\\(["\\])', r"\1", text[1:-1]) if len(text) > 1 and text[0] == text[-1] == '"' else text


def _parsed(content: str) -> Any:
    """Reads JSON, or what Python prints of an engine's result."""
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        if not re.search(r"\d[])]", content):
            return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(_NUMPY.sub("", content))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def _record_text(record: Any, is_answer: bool) -> str | None:
    if not isinstance(record, dict):
        texts = _regions(record, is_answer)
    elif isinstance(parse := record.get("gt_parse"), dict) and "text_sequence" in parse:
        return str(parse["text_sequence"])
    elif isinstance(texts := record.get("rec_texts"), list):  # PaddleOCR 3
        texts = list(map(str, texts))
    elif refusal := foreign_format(record):
        raise UserError(refusal)
    elif inner := next((record[key] for key in ("res", "form", "ocr_info") if key in record), None):
        return _record_text(inner, is_answer) if isinstance(inner, list | dict) else None
    elif "rec_text" in record:
        return str(record["rec_text"])
    elif (is_answer and "text" in record) or not _has_boxes(record, is_answer):
        return None
    else:
        raise UserError(f"it is JSON with the coordinates of boxes, in a form that is not read. {WAY_OUT}")
    if texts is None and not is_answer and _has_boxes(record, is_answer):
        raise UserError(f"it is JSON with the coordinates of boxes, in a form that is not read. {WAY_OUT}")
    return None if texts is None else _joined(texts)


def _regions(items: Any, is_answer: bool, depth: int = 0) -> list[str] | None:
    """Lists the texts of regions: objects with a text and a box, or tuples of a box, a text and a score."""
    if isinstance(items, dict):
        if (_BOX_KEYS | _SCORE_KEYS).isdisjoint(items) or (is_answer and _MODEL_KEYS & items.keys()):
            return None
        return next(([items[key]] for key in _TEXT_KEYS if isinstance(items.get(key), str)), None)
    if not isinstance(items, list | tuple) or not items or depth > 4:
        return None
    rest = items[1:] if _is_box(items[0]) else items
    if 0 < len(rest) < 3 and isinstance(rest[0], str):
        is_scored = len(rest) == 2 and isinstance(rest[1], float) and 0 <= rest[1] <= 1
        return [rest[0]] if is_scored or rest is not items else None
    found = [_regions(item, is_answer, depth + 1) for item in rest]
    return None if not found or None in found else [text for texts in found for text in texts or ()]


def _is_box(value: Any) -> bool:
    if not isinstance(value, list | tuple) or len(value) < 4:
        return False
    points = (point if isinstance(point, list | tuple) else [point] for point in value)
    return all(isinstance(number, int | float) for point in points for number in point)


def _has_boxes(value: Any, is_answer: bool, depth: int = 0) -> bool:
    if isinstance(value, dict):
        if is_answer:  # docTR's and MMOCR's keys; a model may be asked for any other
            if "geometry" in value or "det_polygons" in value:
                return True
        elif any(isinstance(value.get(key), list | dict) for key in (*_BOX_KEYS, "geometry", "vertices")):
            return True
        value = list(value.values())
    return (
        isinstance(value, list) and depth < 12 and any(_has_boxes(it, is_answer, depth + 1) for it in value)
    )


def _box_file_text(content: str) -> str | None:
    lines = [line.strip() for line in content.splitlines() if line.strip()]
    for name, pattern in _FOREIGN_LINES.items():
        if len(lines) > name.endswith("box file") and all(map(pattern.fullmatch, lines)):
            raise UserError(f"it is {name}, which is not read. {WAY_OUT}")
    for pattern in (_QUAD, _RECTANGLE):
        if not lines or not pattern.fullmatch(lines[0]):
            continue
        boxes = [box for line in lines if (box := pattern.fullmatch(line))]
        if len(boxes) <= len(lines) / 2 or not any(map(_is_region, boxes)):
            continue
        if len(boxes) < len(lines):
            raise UserError("it is an ICDAR box file, but some lines lack their coordinates. Mend those")
        tags = [_SCRIPT.match(box[2]) for box in boxes]
        starts = [tag.end() if tag and all(tags) else 0 for tag in tags]
        texts = [box[2][start:] for box, start in zip(boxes, starts, strict=True)]
        is_quoted = all(text == _UNREADABLE or unquoted(text) != text for text in texts)
        return _joined(list(map(unquoted, texts)) if is_quoted else texts)
    return None


def _is_region(line: re.Match[str]) -> bool:
    """Tells a box from a text that is a list of numbers, or a number with thousands separators."""
    numbers = list(map(float, re.findall(_NUMBER, line[1])))
    if len(numbers) == 4:
        return numbers[0] < numbers[2] and numbers[1] < numbers[3] and not re.match(r"[-\d]|$", line[2])
    x, y = numbers[::2], numbers[1::2]
    turns = [
        (x[i - 1] - x[i - 2]) * (y[i] - y[i - 1]) - (y[i - 1] - y[i - 2]) * (x[i] - x[i - 1])
        for i in range(4)
    ]
    return numbers != sorted(numbers) and (min(turns) > 0 or max(turns) < 0)


def _tesseract_text(content: str) -> str:
    lines: dict[tuple[str, ...], list[str]] = {}
    for cells in (line.split("\t") for line in content.splitlines()[1:]):
        if len(cells) > 11 and cells[11].strip():
            lines.setdefault(tuple(cells[1:5]), []).append(cells[11])
    return "\n".join(map(" ".join, lines.values()))


def _joined(texts: list[str]) -> str:
    return "\n".join(text for text in texts if text and text != _UNREADABLE)
