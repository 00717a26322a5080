"""Lists the wrong and the unsure fields, and cuts each one's box out of its page."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from ocrlab.data.dataset import read_pages, read_samples
from ocrlab.data.images import open_image, to_bitmap, upright_on_white
from ocrlab.data.source import PDF_SIDE
from ocrlab.report.board import Board
from ocrlab.report.browser import jpeg_url
from ocrlab.scoring.names.fields import PERSON, Reading, readings_of

MOST_FIELDS = 600  # of one benchmark, shared among its models
_CROP_SIZE = (560, 120)


@dataclass
class DoubtedField:
    sample: str
    reading: Reading
    crop: str = ""  # a data URL


@dataclass(frozen=True)
class FieldList:
    model: str
    counts: Counter[str]  # of all its fields, by verdict
    shown: list[DoubtedField]


def doubted_fields(board: Board, dataset: Path) -> list[FieldList]:
    """Returns a list for each model that has such fields. The unsure lead, since they wait for a person."""
    lists = []
    for result in board.results:
        rows = (row for row in result.rows if row.get("fields"))
        fields = [DoubtedField(row["image"], reading) for row in rows for reading in readings_of(row)]
        if doubted := [field for field in fields if field.reading["verdict"] != "right"]:
            doubted.sort(key=lambda it: (it.reading["verdict"] != "unsure", it.reading["kind"] != PERSON))
            counts = Counter[str](field.reading["verdict"] for field in fields)
            lists.append(FieldList(result.model, counts, doubted[: MOST_FIELDS // len(board.results)]))
    if boxed := [field for one in lists for field in one.shown if field.reading.get("box")]:
        _add_crops(boxed, dataset, board.results[0].manifest.data.pdf_side or PDF_SIDE)
    return lists


def _add_crops(fields: list[DoubtedField], dataset: Path, pdf_side: int) -> None:
    pages = {sample.id: sample.pages for sample in read_samples(dataset)}
    by_page: dict[str, list[DoubtedField]] = {}
    for field in fields:
        own = pages.get(field.sample, ())
        # Of several pages, the label must name the one that its box is on.
        number = 1 if len(own) == 1 else field.reading.get("page", 0)
        if 1 <= number <= len(own):
            by_page.setdefault(own[number - 1], []).append(field)
    for name, data in read_pages(dataset, by_page, pdf_side, to_bitmap):
        with open_image(data) as image:
            page = upright_on_white(image)
        for field in by_page[name]:
            field.crop = _crop(page, field.reading["box"])


def _crop(page: Image.Image, box: list[float]) -> str:
    """Cuts out a box that is in pixels or in shares of the page. One that is off the page gives nothing."""
    if len(box) != 4 or not all(isinstance(end, int | float) for end in box):
        return ""
    width, height = page.size if max(box) <= 1 else (1, 1)
    left, top, right, bottom = box[0] * width, box[1] * height, box[2] * width, box[3] * height
    if not (0 <= left < min(right, page.width) - 1 and 0 <= top < min(bottom, page.height) - 1):
        return ""
    margin = min(right - left, bottom - top) / 4
    ends = left - margin, top - margin, min(right + margin, page.width), min(bottom + margin, page.height)
    crop = page.crop((max(ends[0], 0), max(ends[1], 0), ends[2], ends[3]))
    crop.thumbnail(_CROP_SIZE)
    return jpeg_url(crop, quality=80)
