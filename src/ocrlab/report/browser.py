"""This packs the sample browser's index, texts, pictures and formulas into a size that can be forwarded."""

import json
import re
import zlib
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from itertools import accumulate, chain
from math import ceil, sqrt
from pathlib import Path
from random import Random
from typing import Any

import msgspec
from math_core import LatexError, LatexToMathML
from PIL import ExifTags, Image

from ocrlab._util.files import Row
from ocrlab.analysis.causes import NOT_READINGS, cause_of
from ocrlab.data.dataset import read_pages, read_samples
from ocrlab.data.images import open_image, to_bitmap, upright_on_white
from ocrlab.records import Notice, attributes_of
from ocrlab.report.board import Board
from ocrlab.report.diff import commonest, confusions, diff
from ocrlab.report.numbers import points
from ocrlab.report.views import is_right, merit
from ocrlab.scoring.names.fields import readings_of
from ocrlab.scoring.scorers import strict_form
from ocrlab.tasks import View

MOST_SAMPLES = 10_000
LONGEST_TEXT = 30_000  # characters; past the longest real page, so only a runaway answer is cut
_TEXT_SHARE = 0.75  # of the budget, at most
_CHUNK_BYTES = 600_000
_CONFUSIONS = 20


@dataclass(frozen=True)
class Browser:
    data: Row  # for assets/samples.js
    pictures: list[str]  # of its first samples; see `pictures`
    total: int
    held: int
    without_picture: list[str]
    confusions: list[tuple[tuple[str, str], list[int]]]


def build_browser(board: Board, view: View, dataset: Path, layout: str) -> Browser:
    budget = BUDGETS[layout]
    metrics = [*board.metrics, *map(board.metric, view.also_scored)]
    by_sample = list(zip(*(result.rows for result in board.results), strict=True))
    merits = [[round(merit(board, view, row), 3) for row in rows] for rows in by_sample]
    confused: list[Counter[tuple[str, str]]] = [Counter() for _ in board.results]
    chunks = _Chunks()
    held: list[int] = []
    columns = [metric.name for metric in metrics]

    @cache  # most answers have the scores of many others
    def as_points(*values: float | None) -> list[str]:
        return list(map(points, values, metrics))

    for place in _by_interest(merits):
        record = _record(by_sample[place], lambda row: as_points(*map(row.get, columns)), board.t.language)
        _count_confusions(view, record, confused)
        if len(held) < MOST_SAMPLES and chunks.size < budget.most_bytes * _TEXT_SHARE:
            held.append(place)
            chunks.add(record | _extras(view, record))
    chunks.close()

    numbers = {place: number for number, place in enumerate(held)}
    tags: dict[str, int] = {}
    data = {
        "models": [result.model for result in board.results],
        "metrics": columns,
        "display": view.display,
        "formula": FORMULA.pattern,
        "merits": [merits[place] for place in held],
        "right": [
            "".join("1" if is_right(board, view, row) else "0" for row in by_sample[place]) for place in held
        ],
        "tagged": [
            [[tags.setdefault(tag, len(tags)) for tag in _tags(row)] for row in by_sample[place]]
            for place in held
        ],
        "tags": list(tags),
        "slices": [
            [attribute, value, [numbers[place] for place in places if place in numbers]]
            for attribute, values in board.slices.items()
            for value, places in values.items()
        ],
        "chunks": chunks.packed,
    }
    names = [by_sample[place][0]["image"] for place in held]
    made = pictures(dataset, names, budget, budget.most_bytes - len(json.dumps(data)))
    return Browser(
        data,
        made,
        total=len(by_sample),
        held=len(held),
        without_picture=sorted(names[len(made) :]),
        confusions=commonest(confused, _CONFUSIONS),
    )


class _Chunks:
    """Compresses samples in chunks. Models give much the same text, so answers pack well side by side."""

    def __init__(self) -> None:
        self.packed: list[tuple[int, str]] = []  # how many samples, and their deflated JSON
        self.size = 0
        self._waiting: list[bytes] = []
        self._bytes = 0

    def add(self, record: Row) -> None:
        self._waiting.append(msgspec.json.encode(record))
        self._bytes += len(self._waiting[-1])
        if self._bytes >= _CHUNK_BYTES:
            self.close()

    def close(self) -> None:
        if self._waiting:
            text = b"[%s]" % b",".join(self._waiting)
            self.packed.append((len(self._waiting), b64encode(zlib.compress(text)).decode()))
            self.size += len(self.packed[-1][1])
            self._waiting, self._bytes = [], 0


def _by_interest(merits: list[list[float]]) -> list[int]:
    """Orders the samples for when not all fit: the worst read, mixed with a random draw and the best read."""
    worst = sorted(range(len(merits)), key=lambda place: sum(merits[place]))
    drawn = Random(0).sample(worst, len(worst))
    mixed = zip(worst[::2], worst[1::2], drawn, reversed(worst), strict=False)
    return list(dict.fromkeys(chain(*mixed, worst)))


def _record(rows: tuple[Row, ...], scores: Callable[[Row], list[str]], language: str) -> Row:
    label = strict_form(rows[0]["label"])[:LONGEST_TEXT]
    answers = []
    for row in rows:
        prediction = strict_form(row["prediction"][:LONGEST_TEXT])
        answer: dict[str, Any] = {
            "prediction": prediction,
            "scores": scores(row),
            "diff": diff(label, prediction),
        }
        if row["raw"] != prediction:
            answer["raw"] = row["raw"][:LONGEST_TEXT]
        if len(row["raw"]) > LONGEST_TEXT:
            answer["cut"] = [LONGEST_TEXT, len(row["raw"])]
        if row.get("fields"):
            answer["fields"] = readings_of(row)
        if row.get("failed_tests"):  # tests stand in for the label, so there is nothing to differ from
            answer |= {"diff": [], "failed": _failed_tests(row, language), "tests": row["tests_run"]}
        # A reply to a question may be prose, or another accepted answer. Only a near miss has a diff.
        if "answers" in row and not 0 < row["anls"] < 1:
            answer["diff"] = []
        if row.get("latency"):
            answer["latency"] = round(row["latency"], 3)
        answers.append(answer | {key: row[key] for key in ("steps", "error") if row.get(key)})
    first = rows[0]
    asked = {"question": first["question"], "accepted": first["answers"]} if "question" in first else {}
    attributes = [*attributes_of([first])[0].items()]
    return {"image": first["image"], "label": label, "attributes": attributes, "answers": answers, **asked}


def _failed_tests(row: Row, language: str) -> list[Row]:
    return [
        {key: it[key] for key in ("id", "type", "page")}
        | {"why": Notice(f"test_{it['code']}", it["values"]).text(language)}
        for it in json.loads(row["failed_tests"])
    ]


def _count_confusions(view: View, record: Row, confused: list[Counter[tuple[str, str]]]) -> None:
    # Another way to mark up a page, such as \( for $, is no misreading.
    plain: Callable[[str], str] = prose if view.display == "rendered" else str
    label = plain(record["label"])
    for answer, counts in zip(record["answers"], confused, strict=True):
        if answer["diff"]:
            counts.update(confusions(label, plain(answer["prediction"]), answer["diff"]))


def _extras(view: View, record: Row) -> Row:
    if view.display != "rendered":
        return {}
    texts = [record["label"], *(answer["prediction"] for answer in record["answers"])]
    return {"formulas": formulas_in(texts)}


def _tags(row: Row) -> list[str]:
    """Lists a row's kind of error and its flags, each as `section.name` of strings.toml."""
    kind = (
        [f"kind.{row['error_kind']}"] if row.get("error_kind") and cause_of(row) not in NOT_READINGS else []
    )
    return kind + [f"flag.{flag}" for flag in row["flags"]]


@dataclass(frozen=True)
class Budget:
    least_pixels: int  # any smaller could not be read, so pictures are left out instead
    most_pixels: int
    bytes_per_pixel: float  # typical of our JPEG, in base64
    most_bytes: int  # for one benchmark's pictures and texts together


# By the benchmark's `layout`.
BUDGETS = {
    "line": Budget(12_000, 120_000, 0.3, 20_000_000),
    "page": Budget(800_000, 1_600_000, 0.13, 44_000_000),
}
_QUALITY = 55
MOST_PAGES = 20  # of one sample
_METADATA = {"exif", "xmp", "comment", "photoshop"}  # these may hold a photo's place


def pictures(dataset: Path, names: Sequence[str], budget: Budget, room: int) -> list[str]:
    """Returns the pictures of as many of the first `names` as fit, upright and on white.

    Each is the data URLs of the sample's pages, joined by `|`. An empty last one stands for further pages.
    """
    pages = {sample.id: sample.pages for sample in read_samples(dataset)}
    most = room / (budget.least_pixels * budget.bytes_per_pixel)
    totals = accumulate(min(len(pages[name]), MOST_PAGES) for name in names)
    names = [name for name, total in zip(names, totals, strict=True) if total <= most]
    if not (wanted := [page for name in names for page in pages[name][:MOST_PAGES]]):
        return []
    pixels = min(room / len(wanted) / budget.bytes_per_pixel, budget.most_pixels)
    side = round(sqrt(pixels * sqrt(2)))  # which gives an A4 page that many pixels
    made = {
        page: _picture(data, pixels, pixels * budget.bytes_per_pixel)
        for page, data in read_pages(dataset, dict.fromkeys(wanted), side, to_bitmap)
    }
    kept = []
    for name in names:
        urls = "|".join(made[page] for page in pages[name][:MOST_PAGES])
        if (room := room - len(urls)) < 0:
            break
        kept.append(f"{urls}|" if len(pages[name]) > MOST_PAGES else urls)
    return kept


def _picture(data: bytes, pixels: float, share: float) -> str:
    with open_image(data) as image:
        shrink = min(sqrt(pixels / (image.width * image.height)), 1)
        plain = image.mode in ("RGB", "L") and not image.has_transparency_data
        bare = _METADATA.isdisjoint(image.info)
        if plain and bare and image.format in ("JPEG", "PNG") and len(data) * 4 / 3 <= share:
            return _url(image.format.lower(), data)
        wanted = max(round(image.width * shrink), 1), max(round(image.height * shrink), 1)
        # A JPEG decodes quickest at a half or a quarter of its size, which is taken even if a little small.
        image.draft(None, (ceil(wanted[0] * 0.85), ceil(wanted[1] * 0.85)))
        turned = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
        upright = image if plain and not turned else upright_on_white(image)
        upright.thumbnail((max(wanted), max(wanted)), Image.Resampling.BOX)
        return jpeg_url(upright)


def jpeg_url(image: Image.Image, quality: int = _QUALITY) -> str:
    image.save(buffer := BytesIO(), "JPEG", quality=quality, optimize=True, comment="")
    return _url("jpeg", buffer.getvalue())


def _url(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{b64encode(data).decode()}"


# The page's script finds formulas with this same pattern. Its first two groups are displayed ones.
# No body may hold its own opening, so a looping answer that never closes one is still read in one pass.
FORMULA = re.compile(
    r"\$\$([^$]{1,4000})\$\$"
    r"|\\\[((?:[^\\]|\\[^\[\]]){1,4000})\\\]"
    r"|\\\(((?:[^\\]|\\[^()]){1,1000})\\\)"
    r"|\$([^$\n]{1,1000})\$(?!\d)"
)
_MARKUP = re.compile(FORMULA.pattern + r"|</?[a-zA-Z][^<>]{0,200}>|[$\\{}^_#*|]")
_TAG = re.compile(r"\\tag\*?\s*\{([^{}]*)\}")  # the converter takes one only in a numbered environment
_CONVERTER = LatexToMathML(
    ignore_unknown_commands=True, allow_unreliable_rendering=True, fancy_error=False, max_expansions=0
)


def prose(text: str) -> str:
    """Replaces formulas, tags and Markdown's marks with spaces, so that all else keeps its place."""
    return _MARKUP.sub(lambda found: " " * len(found[0]), text)


def formulas_in(texts: Iterable[str]) -> dict[str, str]:
    """Maps each formula, with its delimiters, to its MathML. One that can't be read is left out."""
    found = {match[0]: match for text in texts for match in FORMULA.finditer(text)}
    converted = {}
    for source, match in found.items():
        group = match.lastindex or 0
        with suppress(LatexError):
            latex = _TAG.sub(r"\\qquad\\text{(\1)}", match[group])
            converted[source] = _CONVERTER.convert_with_local_state(latex, displaystyle=group <= 2)
    return converted
