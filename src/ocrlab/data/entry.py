"""A benchmark entry for a user's own data, for `ocrlab init --data`."""

import os
from collections.abc import Mapping
from contextlib import chdir, suppress
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image

from ocrlab.data.fetch import Fetched, fetch
from ocrlab.data.formats.base import is_archive
from ocrlab.data.images import open_image
from ocrlab.data.labels import suggested_task
from ocrlab.data.source import Source
from ocrlab.errors import UserError, refuse
from ocrlab.tasks import get_task

_INHERITED = ("prompt", "options", "min_side", "postprocess", "scorer")
_TALLEST_LINE = 200  # pixels
_MOST_TOKENS = 16384


def own_entry(
    source: Source, folder: Path, examples: Mapping[str, Any], task: str | None, layout: str | None
) -> tuple[dict[str, Any], int]:
    """The entry and its number of samples. Its settings are those of the first example of its task."""
    if not (given := Path(str(source.path)).expanduser()).exists():
        raise UserError(f"--data: there is nothing at {given}")
    # Not resolved: a label file that is a link has its images beside the link.
    path = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
    if source.images:
        source = source.model_copy(update={"images": _from_labels(source.images, path)})
    with TemporaryDirectory() as scratch, chdir(scratch):  # where an archive is unpacked
        fetched = fetch(source.model_copy(update={"path": str(path)}))
        task = task or suggested_task(fetched.samples)
        refuse(given, get_task(task).problems(fetched.samples))
        layout = layout or ("line" if task == "text" and _are_lines(fetched) else "page")
    if path.is_relative_to(folder.resolve()):
        path = path.relative_to(folder.resolve())
    if "${" in str(path):
        raise UserError(f"DVC would read the '${{' in {path} as a variable. Rename it.")
    example = next(entry for entry in examples.values() if entry["task"] == task)
    entry = {
        "task": task,
        "source": source.model_dump(exclude_defaults=True) | {"path": path.as_posix()},
        "layout": layout,
        **{key: example[key] for key in _INHERITED if key in example},
        "evaluator": None,
    }
    # A right answer must fit, at up to three tokens for a rare character.
    needed = 3 * max(len(sample.text) for sample in fetched.samples)
    if needed > (entry["options"].get("num_predict") or needed):
        entry["options"] = entry["options"] | {"num_predict": min(1 << needed.bit_length(), _MOST_TOKENS)}
    return entry, len(fetched.samples)


def _from_labels(images: str, labels: Path) -> str:
    """A folder is typed from where the user stands, and recorded from the label file."""
    if not (folder := Path(images).expanduser()).is_dir():
        raise UserError(f"--images: there is no folder at {folder}")
    if not labels.is_file() or is_archive(labels):
        raise UserError("--images needs a label file as --data, not a folder or an archive")
    return Path(os.path.relpath(folder.resolve(), labels.parent)).as_posix()


def _are_lines(fetched: Fetched) -> bool:
    if any("\n" in sample.text.strip() for sample in fetched.samples):
        return False
    sizes = []
    for data in islice(fetched.images(), 50):
        # The fingerprint stage names the images that can't be read.
        with suppress(OSError, ValueError, Image.DecompressionBombError), open_image(data) as image:
            sizes.append(image.size)
    heights = [min(size) for size in sizes if max(size) < 3 * min(size)]
    return len(heights) <= len(sizes) / 2 or median(heights) <= _TALLEST_LINE
