"""Keeps the evaluator's own result files in the cache, and gathers those behind a model's figures.

A container's totals and versions are kept whole. Its lists of samples quote labels and answers, so they are
kept by page, and a page that has left the benchmark takes its text with it.
"""

import gzip
import json
from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from ocrlab import workspace
from ocrlab._util.cache import CacheEntry
from ocrlab._util.files import Row
from ocrlab._util.hashing import hash_json
from ocrlab.evaluator.records import PREFIX, ContainerFiles, ResultFiles

_SAMPLE_LISTS = [f"{it}_result.json" for it in ("text_block", "display_formula", "table", "reading_order")]


class PageFiles(TypedDict):
    """This is a page's part of a container's result files."""

    container: str  # the hash of the container's other files, and their key in the cache
    name: str  # the page's name in the container
    samples: dict[str, list[Row]]  # by file


def keep_files(folder: Path, names: Sequence[str]) -> list[PageFiles]:
    """Cache the files that a container's pages share, and return each page's own part."""
    paths = sorted(path for path in folder.iterdir() if path.suffix in (".json", ".log"))
    files = {path.name.removeprefix(PREFIX): _content(path) for path in paths if not path.is_symlink()}
    lists = {file: files.pop(file) for file in _SAMPLE_LISTS if file in files}
    _entry(container := hash_json(files)).write(files)
    return [
        PageFiles(
            container=container,
            name=name,
            samples={file: [it for it in found if it["image_name"] == name] for file, found in lists.items()},
        )
        for name in names
    ]


def gather_files(pages: Mapping[str, PageFiles | None]) -> ResultFiles:
    """Put together the files of these pages, which are given by image."""
    names: dict[str, dict[str, str]] = defaultdict(dict)
    samples: dict[str, list[Row]] = defaultdict(list)
    for image, page in pages.items():
        if page:
            names[page["container"]][page["name"]] = image
            for file, found in page["samples"].items():
                samples[file] += [sample | {"img_id": image, "image_name": image} for sample in found]
    containers = [ContainerFiles(names[key], files) for key in names if (files := _entry(key).read())]
    kept = {image for container in containers for image in container.pages.values()}
    packed = {file: _packed(found) for file, found in samples.items()}
    return ResultFiles(containers, packed, [image for image in pages if image not in kept])


def _entry(container: str) -> CacheEntry:
    return CacheEntry(workspace.cache_dir("official"), ["container", container])


def _content(path: Path) -> Any:
    text = path.read_text("utf-8", "replace")
    # Python writes a bare NaN, which is no JSON.
    return json.loads(text, parse_constant=str) if path.suffix == ".json" else text


def _packed(samples: list[Row]) -> str:
    """Compress a list of samples. It takes about 25 kB a page, and each load of a result reads this file."""
    return b64encode(gzip.compress(json.dumps(samples).encode(), 6, mtime=0)).decode()
