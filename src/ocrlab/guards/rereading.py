"""Makes the images and the jobs of extra readings, which need approval and fill the store like any other."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from typing import Self, cast

from PIL import Image, ImageOps
from tqdm import tqdm

from ocrlab._util.hashing import hash_bytes
from ocrlab.data.images import open_image, prepare, to_png
from ocrlab.guards.defences import Document
from ocrlab.inference.job import Job
from ocrlab.inference.runner import complete_unexported
from ocrlab.inference.store import Store
from ocrlab.records import Sample

Transform = Callable[[Image.Image], bytes] | None  # what is sent of a page; None: the page as it is


@dataclass(frozen=True)
class Rereading:
    """Holds a job that reads parts or variants of the documents again."""

    job: Job
    parts: list[tuple[str, str]]  # for each of the job's samples: its document, and its transform's name

    @classmethod
    def of(
        cls,
        reader: Job,
        purpose: str,
        documents: Sequence[Document],
        transforms: dict[str, dict[str, Transform]],
    ) -> Self:
        """Derives the job from `reader`, which has the pages. `transforms` is by page, then by name."""

        def images(wanted: Collection[str]) -> Iterator[tuple[str, bytes]]:
            # Made again when they are sent: all of them at once might not fit in memory.
            for image, data in reader.images({pages[name][0] for name in wanted}):
                page = open_image(data).convert("RGB")
                for part, transform in transforms[image].items():
                    if (name := f"{image}#{part}") in wanted:
                        yield name, transform(page) if transform else data

        pages = {f"{image}#{part}": (image, part) for image in transforms for part in transforms[image]}
        made = tqdm(images(pages), purpose, len(pages), unit="image", disable=None, delay=1)
        hashes = {name: hash_bytes(data) for name, data in made}
        # The smoke run shows a sample's text beside the new answer. Here that is the first answer.
        owners = {page: document for document in documents for page in document.pages}
        job = replace(
            reader,
            benchmark=f"{reader.benchmark} ({purpose})",
            samples=[Sample(name, owners[image].answer) for name, (image, _) in pages.items()],
            image_hashes=[hashes[name] for name in pages],
            images=images,
        )
        return cls(job, [(owners[image].image, part) for image, part in pages.values()])

    def answers(self, store: Store) -> dict[tuple[str, str], list[str]]:
        """Returns the raw answers for each of `parts`, one for each of the document's pages."""
        pages: dict[tuple[str, str], list[str]] = {}
        for part, answer in zip(self.parts, complete_unexported(self.job, store), strict=True):
            pages.setdefault(part, []).append(answer.text)
        return pages


def disturbed_pages(reader: Job, documents: Sequence[Document], count: int) -> Rereading:
    transforms: dict[str, Transform] = {
        str(number): partial(disturbed, number=number) for number in range(count)
    }
    return Rereading.of(
        reader, "stability", documents, {page: transforms for it in documents for page in it.pages}
    )


def boxed_fields(reader: Job, documents: Sequence[Document], min_side: int) -> Rereading:
    """Plans one reading of each field's box."""
    transforms: dict[str, dict[str, Transform]] = {}
    for document in documents:
        for name, _ in document.legible():
            if (slot := document.form[name]).box and slot.page <= len(document.pages):
                boxes = transforms.setdefault(document.pages[slot.page - 1], {})
                boxes[name] = partial(cropped, box=slot.box, min_side=min_side)
    return Rereading.of(reader, "hybrid, boxes", documents, transforms)


def unboxed_fields(reader: Job, documents: Sequence[Document]) -> Rereading:
    """Plans one reading of each whole page, which the fields with no box share."""
    transforms: dict[str, dict[str, Transform]] = {
        page: {name: None for name, _ in document.legible() if not document.form[name].box}
        for document in documents
        for page in document.pages
    }
    return Rereading.of(reader, "hybrid, pages", documents, transforms)


def disturbed(page: Image.Image, number: int) -> bytes:
    """Turns, shifts or crops a page slightly, as `number` says. A mirrored page would be unreadable."""
    cycle, way = divmod(number, 3)
    amount = (1 + cycle // 2) * (-1) ** cycle
    paper = cast("int | tuple[int, ...]", page.getpixel((0, 0)))
    dx, dy = (max(round(side * abs(amount) / 100), 1) for side in page.size)
    if way == 0:
        page = page.rotate(amount, Image.Resampling.BICUBIC, expand=True, fillcolor=paper)
    elif way == 1:
        page = ImageOps.expand(page, (2 * dx, 2 * dy, 0, 0) if amount > 0 else (0, 0, 2 * dx, 2 * dy), paper)
    elif min(page.size) > 4:
        page = ImageOps.crop(page, (dx, dy, 0, 0) if amount > 0 else (0, 0, dx, dy))
    page.save(buffer := BytesIO(), "JPEG", quality=95)
    return buffer.getvalue()


def cropped(page: Image.Image, box: list[float], min_side: int) -> bytes:
    """Cuts out a box, whose left, top, right and bottom are shares of the page."""
    left, top, right, bottom = (round(share * side) for share, side in zip(box, page.size * 2, strict=True))
    return prepare(to_png(page.crop((left, top, max(right, left + 1), max(bottom, top + 1)))), min_side)
