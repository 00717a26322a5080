"""The jobs for extra readings. They pass the gate and fill the store like any other."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from PIL import Image
from tqdm import tqdm

from ocrlab._util.hashing import hash_bytes
from ocrlab.data.images import open_image
from ocrlab.guards.defences import Document
from ocrlab.guards.variants import Box, cropped, disturbed
from ocrlab.inference.job import Job
from ocrlab.inference.retry import complete_unexported
from ocrlab.inference.store import Store
from ocrlab.records import Sample

View = Callable[[Image.Image], bytes] | None  # what is sent of a page; None: the page as it is


@dataclass(frozen=True)
class Rereading:
    job: Job
    parts: list[tuple[str, str]]  # for each of the job's samples: its document's image, and which view it is

    @classmethod
    def of(
        cls, reader: Job, purpose: str, documents: Sequence[Document], views: dict[str, dict[str, View]]
    ) -> Self:
        """`reader` has the request and the documents' images. `views` is by image, then by name."""

        def images(wanted: Collection[str]) -> Iterator[tuple[str, bytes]]:
            # Made again when they are sent: all of them at once might not fit in memory.
            for image, data in reader.images({pages[name][0] for name in wanted}):
                page = open_image(data).convert("RGB")
                for part, view in views[image].items():
                    if (name := f"{image}#{part}") in wanted:
                        yield name, view(page) if view else data

        pages = {f"{image}#{part}": (image, part) for image in views for part in views[image]}
        made = tqdm(images(pages), purpose, len(pages), unit="image", disable=None, delay=1)
        hashes = {name: hash_bytes(data) for name, data in made}
        # The smoke run shows a sample's text beside the new answer. Here that is the first answer.
        first = {document.image: document.answer for document in documents}
        job = replace(
            reader,
            benchmark=f"{reader.benchmark} ({purpose})",
            samples=[Sample(name, first[image]) for name, (image, _) in pages.items()],
            image_hashes=[hashes[name] for name in pages],
            images=images,
        )
        return cls(job, list(pages.values()))

    def texts(self, store: Store) -> dict[tuple[str, str], str]:
        answers = complete_unexported(self.job, store)
        return {part: answer["text"] for part, answer in zip(self.parts, answers, strict=True)}


def disturbed_pages(reader: Job, documents: Sequence[Document], count: int) -> Rereading:
    views: dict[str, View] = {str(number): partial(disturbed, number=number) for number in range(count)}
    return Rereading.of(reader, "stability", documents, {document.image: views for document in documents})


def boxed_fields(reader: Job, documents: Sequence[Document], min_side: int) -> Rereading:
    def view(box: Box) -> View:
        return partial(cropped, box=box, min_side=min_side)

    views = {
        document.image: {
            name: view(box) for name, _ in document.legible() if (box := document.form[name].box)
        }
        for document in documents
    }
    return Rereading.of(reader, "hybrid, boxes", documents, views)


def unboxed_fields(reader: Job, documents: Sequence[Document]) -> Rereading:
    """Fields with no box share one reading of the whole page."""
    views: dict[str, dict[str, View]] = {
        document.image: {name: None for name, _ in document.legible() if not document.form[name].box}
        for document in documents
    }
    return Rereading.of(reader, "hybrid, pages", documents, views)
