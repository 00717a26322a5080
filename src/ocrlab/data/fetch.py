"""From a source to its samples and their image bytes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from ocrlab import workspace
from ocrlab.data.archive import is_archive, unpack
from ocrlab.data.labels import read_labels
from ocrlab.data.source import Source
from ocrlab.data.stamp import stamp_files
from ocrlab.errors import UserError, refuse
from ocrlab.sample import Sample


@dataclass(frozen=True)
class Fetched:
    samples: list[Sample]
    images: Callable[[], Iterator[bytes]]  # original bytes in the samples' order, one at a time
    origin: dict[str, str]  # for the manifest, such as a hub set's commit; never a machine's path


def fetch(source: Source) -> Fetched:
    labels = _label_file(source)
    samples = [_with_name_attributes(sample, source.name_pattern) for sample in read_labels(labels)]
    files = _image_files(labels, samples)
    refuse(labels, [f"no image at {file}" for file in files if not file.is_file()])
    return Fetched(samples, lambda: (file.read_bytes() for file in files), {})


def stamp(source: Source) -> str | None:
    """A value that changes whenever the source's content does. None if it is out of reach."""
    if not source.path:
        return "pinned"
    path = workspace.locate(source.path)
    if not path.exists():
        return None
    if is_archive(path):
        return stamp_files([path])
    labels = _label_file(source)
    return stamp_files([labels, *_image_files(labels, read_labels(labels))])


def _label_file(source: Source) -> Path:
    if source.path:
        path = workspace.locate(source.path)
    else:
        from ocrlab.data.download import download

        path = download(str(source.url))
    if not path.exists():
        raise UserError(f"source.path: there is nothing at {path}")
    if is_archive(path) or not source.path:
        path = unpack(path)
    if not (source.labels and path.is_dir()):
        return path
    # Users point at the folder that the archive holds as often as at the one it was unpacked in.
    for labels in (path / source.labels, path.joinpath(*Path(source.labels).parts[1:])):
        if labels.is_file():
            return labels
    raise UserError(f"source.labels: {source.path or source.url} holds no {source.labels}")


def _image_files(labels: Path, samples: list[Sample]) -> list[Path]:
    return [labels.parent / sample.image for sample in samples]


def _with_name_attributes(sample: Sample, pattern: str | None) -> Sample:
    if not pattern or not (match := re.match(pattern, PurePosixPath(sample.image).name)):
        return sample
    return replace(sample, attributes=match.groupdict("") | sample.attributes)
