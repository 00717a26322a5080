"""Makes the benchmark entry for a user's own data."""

import os
from contextlib import chdir, suppress
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image

from ocrlab.data.documents import is_pdf
from ocrlab.data.fetch import Fetched, fetch, label_place
from ocrlab.data.formats.base import file_of, is_archive
from ocrlab.data.images import open_image
from ocrlab.data.source import PDF_SIDE, Source
from ocrlab.errors import UserError, refuse
from ocrlab.params import Benchmark
from ocrlab.records import page_names
from ocrlab.tasks import Task, get_task, read_task_labels, task_of_fields

_TALLEST_LINE = 200  # pixels
_MOST_TOKENS = 16384


def own_entry(
    source: Source, folder: Path, task_name: str | None, layout: str | None
) -> tuple[dict[str, Any], int]:
    """Returns a benchmark entry with the task's defaults, and its number of samples."""
    if not (given := Path(str(source.path)).expanduser()).exists():
        raise UserError(f"--data: there is nothing at {given}")
    # Not resolved: a label file that is a link has its images beside the link.
    path = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
    if source.images:
        source = source.model_copy(update={"images": _from_labels(source.images, path)})
    with TemporaryDirectory() as scratch, chdir(scratch):  # where an archive is unpacked
        located = source.model_copy(update={"path": str(path)})
        task = get_task(task_name) if task_name else _suggested_task(located)
        fetched = fetch(located, task.labels)
        refuse(given, task.problems(fetched.samples))
        layout = layout or task.defaults.layout or ("line" if _are_lines(fetched) else "page")
    if path.is_relative_to(folder.resolve()):
        path = path.relative_to(folder.resolve())
    if "${" in str(path):
        raise UserError(f"DVC would read the '${{' in {path} as a variable. Rename it.")
    entry: dict[str, Any] = {
        "task": task.name,
        "source": source.model_dump(exclude_defaults=True) | {"path": path.as_posix()},
        "layout": layout,
        "prompt": task.defaults.prompt,
        "prompt_file": None,
        "options": dict(task.defaults.options),
        "min_side": Benchmark.model_fields["min_side"].default,
        "postprocess": task.defaults.postprocess,
        "scorer": task.settings().scorer,
        **task.defaults.settings,
        **task.defaults.for_labels(fetched.samples),
    }
    if any(file_of(page).lower().endswith(".pdf") for page in page_names(fetched.samples)):
        entry["pdf_side"] = PDF_SIDE
    if "evaluate" in task.stages:
        entry["evaluator"] = None  # `dvc exp run -S` sets only the keys that are there
    # A right answer must fit, at up to three tokens for a rare character.
    needed = 3 * max(len(sample.text) for sample in fetched.samples)
    if needed > (entry["options"].get("num_predict") or needed):
        entry["options"] = entry["options"] | {"num_predict": min(1 << needed.bit_length(), _MOST_TOKENS)}
    return entry, len(fetched.samples)


def _suggested_task(source: Source) -> Task:
    if source.fields:
        return task_of_fields()
    image, text = source.columns.image, source.columns.text
    return read_task_labels(
        label_place(source), None, source.encoding, image_column=image, text_column=text, split=source.split
    )[0]


def _from_labels(images: str, labels: Path) -> str:
    """A folder is typed from where the user stands, and recorded from the label file."""
    if not (folder := Path(images).expanduser()).is_dir():
        raise UserError(f"--images: there is no folder at {folder}")
    if not labels.is_file() or is_archive(labels):
        raise UserError("--images needs a label file as --data, not a folder or an archive")
    return Path(os.path.relpath(folder.resolve(), labels.parent)).as_posix()


def _are_lines(fetched: Fetched) -> bool:
    if any("\n" in sample.text.strip() or len(sample.pages) > 1 for sample in fetched.samples):
        return False
    sizes = []
    for data in islice(fetched.images(), 50):
        if is_pdf(data):
            return False
        # The fingerprint stage names the images that can't be read.
        with suppress(OSError, ValueError, Image.DecompressionBombError), open_image(data) as image:
            sizes.append(image.size)
    heights = [min(size) for size in sizes if max(size) < 3 * min(size)]
    return len(heights) <= len(sizes) / 2 or median(heights) <= _TALLEST_LINE
