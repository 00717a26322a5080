"""From a source to its samples and their image bytes."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from unicodedata import normalize

from ocrlab import workspace
from ocrlab._util.cache import cached, stamp_files
from ocrlab._util.code_hash import hash_code
from ocrlab._util.hashing import hash_file, hash_json
from ocrlab.data import hub
from ocrlab.data.archive import DamagedArchiveError, unpack
from ocrlab.data.formats.base import LabelFormat, is_archive
from ocrlab.data.formats.folder import label_files, list_files, sample_files
from ocrlab.data.formats.parquet import embedded_images, has_images
from ocrlab.data.labels import label_reading, read_labels
from ocrlab.data.source import Source
from ocrlab.errors import UserError
from ocrlab.records import Sample

MAX_FILE_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Fetched:
    samples: list[Sample]
    images: Callable[[], Iterator[bytes]]  # original bytes in the samples' order, one at a time
    origin: dict[str, str]  # for the manifest, such as a hub set's commit; never a machine's path


def fetch(source: Source, label_format: LabelFormat, stamped: str | None = None) -> Fetched:
    """`stamped` is what `stamp` gave, so that a hub set is fetched at the commit that was recorded."""
    if source.path or source.url:
        return _from_files(source, label_format, find_labels(source, label_format), {})
    if not (commit := stamped or hub.resolve(source)):
        raise UserError(f"the hub is out of reach, so {source.hub} can't be fetched")
    labels = hub.download_labels(source, commit)
    if not _has_images(source, label_format, labels):
        finder = ImageFinder(source, labels[0], label_format)
        names = [finder.relative_path(sample.id) for sample in _read(source, label_format, labels)]
        hub.download_images(
            source, commit, finder.folder, [name for name in names if not finder.escapes(name)]
        )
    return _from_files(source, label_format, labels, {"hub": str(source.hub), "revision": commit})


def stamp(source: Source, label_format: LabelFormat) -> str | None:
    """A value that changes whenever the source's content does. None if it is out of reach."""
    if not source.path:
        return hub.resolve(source) if source.hub else "pinned"
    if not (path := local_path(source)).exists():
        return None
    if is_archive(path):
        return stamp_files([path])
    labels = find_labels(source, label_format)
    if labels[0].is_dir():
        is_own = label_format.own_format_of(labels[0], source.encoding)
        names = list_files(labels[0]) if is_own else sample_files(labels[0])
        return hash_json([names, stamp_files([f"{labels[0]}/{name}" for name in names])])
    content = stamp_files(labels)
    finder = ImageFinder(source, labels[0], label_format)
    images = [finder.find(name) or "" for name in _image_names(source, label_format, labels, content)]
    return hash_json([content, stamp_files(images)])


def _from_files(
    source: Source, label_format: LabelFormat, labels: list[Path], origin: dict[str, str]
) -> Fetched:
    if _has_images(source, label_format, labels):
        reading = label_reading(label_format, None, source.columns.image, source.columns.text)
        samples = _read(source, label_format, labels)
        return Fetched(samples, lambda: chain(*(embedded_images(file, reading) for file in labels)), origin)
    finder = ImageFinder(source, labels[0], label_format)
    files: list[str] = []
    missing: list[str] = []

    def check(sample: Sample) -> str | None:
        if finder.escapes(sample.id):
            return f"{sample.id} lies outside the data set's folder"
        if not (file := finder.find(sample.id)):
            hint = "" if files or missing else ". If paths start elsewhere, set --images or source.images"
            missing.append(sample.id)
            return f"no image at {finder.folder / sample.id}{hint}"
        files.append(file)
        return None

    return Fetched(_read(source, label_format, labels, check), lambda: map(_read_image, files), origin)


def _read(
    source: Source,
    label_format: LabelFormat,
    labels: list[Path],
    check: Callable[[Sample], str | None] = lambda sample: None,
) -> list[Sample]:
    image, text = source.columns.image, source.columns.text
    if source.labels_sha256:
        if len(labels) > 1 or labels[0].is_dir():
            raise UserError(f"source.labels_sha256 needs one label file, which {source.place} does not have")
        _check_pin(labels[0], "labels_sha256", source.labels_sha256.lower(), hash_file(labels[0]))
    samples = read_labels(
        labels,
        source.encoding,
        label_format=label_format,
        image_column=image,
        text_column=text,
        check_image=check,
    )
    _check_pin(labels[0], "count", source.count, len(samples))
    if not source.name_pattern:
        return samples
    pattern = re.compile(source.name_pattern)
    return [_with_name_attributes(sample, pattern) for sample in samples]


def _check_pin(labels: Path, key: str, wanted: object, found: object) -> None:
    if wanted and found != wanted:
        raise UserError(
            f"{labels}: source.{key} is {wanted}, but this file's is {found}.\n"
            "If it is damaged, delete it and fetch it again. If you mean to use other data, empty that key."
        )


def _has_images(source: Source, label_format: LabelFormat, labels: list[Path]) -> bool:
    return has_images(labels[0], label_reading(label_format, None, source.columns.image, source.columns.text))


def _read_image(file: str) -> bytes:
    if os.path.getsize(file) > MAX_FILE_BYTES:  # noqa: PTH202
        raise UserError(f"{file} is larger than the limit for an image, {MAX_FILE_BYTES // 2**20} MiB")
    with open(file, "rb", buffering=0) as opened:  # noqa: PTH123
        return opened.readall()


def _image_names(source: Source, label_format: LabelFormat, labels: list[Path], content: str) -> list[str]:
    """List the images that the labels name. The list is cached, since every `dvc repro` asks."""

    def read_names() -> list[str]:
        samples = [] if _has_images(source, label_format, labels) else _read(source, label_format, labels)
        return [sample.id for sample in samples]

    reader = [label_format.text_columns, type(label_format.own).__name__, hash_code("data", "tasks")]
    try:
        return cached(workspace.cache_dir("image-names"), [content, source.model_dump(), reader], read_names)
    except UserError:  # `fetch` reports it, together with the missing images
        return []


def _with_name_attributes(sample: Sample, pattern: re.Pattern[str]) -> Sample:
    if not (match := pattern.match(sample.id.rpartition("/")[2])):
        return sample
    return replace(sample, attributes=match.groupdict("") | sample.attributes)


def local_path(source: Source) -> Path:
    path = workspace.locate(str(source.path))
    # An experiment's copy of a folder holds only what git tracks.
    whole = workspace.root() / path
    return whole if path.is_dir() and whole.is_dir() else path


def find_labels(source: Source, label_format: LabelFormat) -> list[Path]:
    """Lists the source's label files, after any download and unpacking."""
    files = label_files(label_place(source), source.split, label_format.own_formats)
    return [_as_queued(file) for file in files]


def label_place(source: Source) -> Path:
    """Returns the file or the folder that holds the source's labels."""
    if source.path:
        if not (path := local_path(source)).exists():
            raise UserError(f"source.path: there is nothing at {path}")
        if is_archive(path):
            path = unpack(path)
    else:
        path = _unpack_download(str(source.url))
    if source.labels and path.is_dir():
        # Users point at the folder that the archive holds as often as at the one it was unpacked in.
        choices = (path / source.labels, path.joinpath(*Path(source.labels).parts[1:] or [source.labels]))
        if not (inside := next((choice for choice in choices if choice.exists()), None)):
            raise UserError(f"source.labels: {source.place} holds no {source.labels}")
        path = inside
    return path


class ImageFinder:
    """Looks beside the label file: in an experiment's copy first, then in the user's workspace."""

    def __init__(self, source: Source, labels: Path, label_format: LabelFormat) -> None:
        own = label_format.own_format_of(labels, source.encoding)
        self._subfolder = own.image_folder if own else None
        self.folder = (labels if labels.is_dir() else labels.parent) / (source.images or "")
        self._folders = list(
            dict.fromkeys([str(self.folder.absolute()), str(workspace.root() / self.folder)])
        )
        # Labels that came from elsewhere must not have this machine's files sent to a model.
        self.confined = not source.path or is_archive(local_path(source))

    def relative_path(self, name: str) -> str:
        """Where a hub set keeps the image."""
        return f"{self._subfolder}/{name}" if self._subfolder else name

    def escapes(self, name: str) -> bool:
        return self.confined and (os.path.isabs(name) or name.startswith("../") or name[1:2] == ":")  # noqa: PTH117

    def find(self, name: str) -> str | None:
        # Strings, since making a Path costs more than reading a small crop. macOS saves names in NFD.
        for spelling in (name, normalize("NFD", name), self.relative_path(name)):
            for folder in self._folders:
                if os.path.isfile(file := os.path.join(folder, spelling)):  # noqa: PTH113, PTH118
                    return file
        return None


def _unpack_download(url: str) -> Path:
    from ocrlab.data.download import download

    archive = download(url)
    try:
        return unpack(archive)
    except DamagedArchiveError as error:
        archive.unlink()  # else a login page that came in its place would be kept for good
        raise UserError(
            f"{url} did not give a whole tar or zip archive.\n"
            "Run again, or set source.path to a copy that you have."
        ) from error


def _as_queued(file: Path) -> Path:
    """An experiment's own copy of a label file, where it has one."""
    if file.is_relative_to(workspace.root()) and (own := file.relative_to(workspace.root())).is_file():
        return own
    return file
