"""Reads new documents, and makes their review queue."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ocrlab._util.hashing import hash_bytes
from ocrlab.backends.base import RecordedModel
from ocrlab.data.documents import count_pages, page_images, pages_of
from ocrlab.data.fetch import read_file
from ocrlab.data.formats.base import FIELDS, IMAGE_SUFFIXES, is_document, pages_by_file
from ocrlab.data.formats.folder import list_files
from ocrlab.data.images import prepare
from ocrlab.errors import UserError
from ocrlab.guards.inspection import Guards, combined, plan_guards
from ocrlab.inference.approval import clear
from ocrlab.inference.identity import identify_models
from ocrlab.inference.job import Job, empty_job, plan_request
from ocrlab.inference.runner import complete_unexported
from ocrlab.inference.store import open_store
from ocrlab.params import Benchmark, Params
from ocrlab.records import Sample
from ocrlab.tasks import get_task
from ocrlab.tasks.grading import predict_replies

HEADER = ("image", "field", "value", "reason", "suggestion")


def find_documents(paths: Sequence[Path]) -> dict[str, Path]:
    """Finds the documents. Each is named by its path inside a lone folder, else by its path as given."""
    found = {}
    for path in paths:
        for file in _documents_in(path) if path.is_dir() else [path]:
            found[(file.relative_to(path) if path.is_dir() and len(paths) == 1 else file).as_posix()] = file
    if not found:
        raise UserError(f"there is no image or PDF in {', '.join(map(str, paths))}")
    return found


def _documents_in(folder: Path) -> list[Path]:
    return [folder / name for name in list_files(folder) if name.lower().endswith(IMAGE_SUFFIXES)]


class _Inbox:
    """Holds the documents that can be opened as samples, and why the others can't."""

    def __init__(self, files: dict[str, Path], entry: Benchmark, kinds: dict[str, str]) -> None:
        self._files, self._entry = files, entry
        self.samples: list[Sample] = []
        self.hashes: dict[str, str] = {}  # of what is sent, by page
        self.problems: dict[str, str] = {}
        # The values are not known, but a vendor's table of fields is read by the samples' fields.
        asked = {FIELDS: [{"name": name, "kind": kind, "value": "?"} for name, kind in kinds.items()]}
        for name, file in files.items():
            try:
                pages = pages_of(name, count_pages(read_file(str(file))) if is_document(name) else 1)
                self.hashes |= {page: hash_bytes(data) for page, data in self._sent(name, pages)}
                self.samples.append(Sample(name, "", annotation=asked, pages=pages))
            except (UserError, OSError) as error:
                self.problems[name] = f"could not be opened: {error}"
        self.by_page = [part for sample in self.samples for part in sample.by_page()]

    def images(self, wanted: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Yields the wanted ids of `by_page`, each with the bytes that models are sent."""
        ids = set(wanted)
        parts = {part.pages[0]: part.id for part in self.by_page if part.id in ids}
        for name, pages in pages_by_file(parts).items():
            yield from ((parts[page], data) for page, data in self._sent(name, pages))

    def _sent(self, name: str, pages: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for page, image in page_images(read_file(str(self._files[name])), pages, self._entry.pdf_side):
            yield page, prepare(image, self._entry.min_side)


def review_queue(params: Params, benchmark: str, model: str, files: dict[str, Path]) -> list[tuple[str, ...]]:
    """Reads the documents as the benchmark would, and gives a row of `HEADER` for each doubt."""
    entry = params.entry(benchmark, model)
    guards = Guards(params, benchmark, plan_guards(params, benchmark, {}))
    inbox = _Inbox(files, entry, guards.kinds)
    queue: list[tuple[str, ...]] = [(name, "", "", problem, "") for name, problem in inbox.problems.items()]
    if not inbox.samples:
        return queue
    job = _first_reading(params, benchmark, model, inbox)
    with open_store() as store:
        clear([job], store, params.run.approve_above)
        answers = complete_unexported(job, store)
        rows = predict_replies(get_task(entry.task), inbox.samples, answers, entry.postprocess, None)
        inspection = guards.prepare(job, inbox.samples, rows)
        clear(inspection.jobs, store, params.run.approve_above)
        doubts = combined(inspection, guards.inspect(inspection, store)).doubts
    return queue + [
        (document.image, doubt.field, doubt.value, doubt.reason, doubt.suggestion)
        for document, found in zip(inspection.documents, doubts, strict=True)
        for doubt in sorted(found, key=lambda doubt: doubt.field)
    ]


def _first_reading(params: Params, benchmark: str, model: str, inbox: _Inbox) -> Job:
    identity = identify_models(params.listing([benchmark], [model]), {})[model]
    job = empty_job(params, benchmark, model, plan_request(params, benchmark, model, identity))
    samples = inbox.samples if isinstance(job.model, RecordedModel) else inbox.by_page
    return replace(
        job,
        benchmark=f"{benchmark} (guard)",
        samples=samples,
        image_hashes=[inbox.hashes[sample.pages[0]] for sample in samples],
        images=inbox.images,
    )
