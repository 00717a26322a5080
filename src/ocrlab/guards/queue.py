"""Reads unlabelled documents, and makes their review queue."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ocrlab._util.hashing import hash_bytes
from ocrlab.data.formats.folder import IMAGE_SUFFIXES, list_files
from ocrlab.data.images import prepare
from ocrlab.data.selection import Selection
from ocrlab.errors import UserError, refuse
from ocrlab.guards.inspection import Guards, combined, plan_guards
from ocrlab.inference.approval import clear
from ocrlab.inference.identity import identify_models
from ocrlab.inference.job import Job, benchmark_job, plan_request
from ocrlab.inference.runner import complete_unexported
from ocrlab.inference.store import open_store
from ocrlab.params import Params
from ocrlab.records import Sample
from ocrlab.scoring.prediction import predict

HEADER = ("image", "field", "value", "reason", "suggestion")


def find_documents(paths: Sequence[Path]) -> dict[str, Path]:
    """Finds the images. Each is named by its path inside a lone folder, else by its path as given."""
    found = {}
    for path in paths:
        for file in _images_in(path) if path.is_dir() else [path]:
            found[(file.relative_to(path) if path.is_dir() and len(paths) == 1 else file).as_posix()] = file
    if not found:
        raise UserError(f"there is no image in {', '.join(map(str, paths))}")
    return found


def review_queue(params: Params, benchmark: str, model: str, files: dict[str, Path]) -> list[tuple[str, ...]]:
    """Reads the documents as the benchmark would, and gives a row of `HEADER` for each doubt."""
    guards = Guards(params, benchmark, plan_guards(params, benchmark, {}))
    job = _first_reading(params, benchmark, model, files)
    profile = params.benchmarks[benchmark].postprocess
    with open_store() as store:
        clear([job], store, params.run.approve_above)
        answers = [
            predict(answer.text, "", profile)["prediction"] for answer in complete_unexported(job, store)
        ]
        inspection = guards.prepare(job, answers)
        clear(inspection.jobs, store, params.run.approve_above)
        doubts = combined(inspection, guards.inspect(inspection, store)).doubts
    return [
        (document.image, doubt.field, doubt.value, doubt.reason, doubt.suggestion)
        for document, found in zip(inspection.documents, doubts, strict=True)
        for doubt in sorted(found, key=lambda doubt: doubt.field)
    ]


def _images_in(folder: Path) -> list[Path]:
    return [folder / name for name in list_files(folder) if name.lower().endswith(IMAGE_SUFFIXES)]


def _first_reading(params: Params, benchmark: str, model: str, files: dict[str, Path]) -> Job:
    def images(names: Collection[str]) -> Iterator[tuple[str, bytes]]:
        return (
            (name, prepare(files[name].read_bytes(), params.benchmarks[benchmark].min_side)) for name in names
        )

    hashes, problems = [], []
    for name, file in files.items():
        try:
            hashes += [hash_bytes(data) for _, data in images([name])]
        except UserError as error:
            problems.append(f"{file}: {error}")
    refuse("guard", problems)
    identity = identify_models(params.listing([benchmark], [model]), {})[model]
    request = plan_request(params, benchmark, model, identity)
    selection = Selection([Sample(name, "") for name in files], hashes, {})
    job = benchmark_job(params, benchmark, model, request, selection)
    return replace(job, benchmark=f"{benchmark} (guard)", images=images)
