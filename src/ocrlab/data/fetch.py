"""Turns a source into its samples and their images."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from unicodedata import normalize

from ocrlab import workspace
from ocrlab._util.cache import cached, stamp_files
from ocrlab._util.code_hash import hash_code
from ocrlab._util.hashing import hash_file, hash_json
from ocrlab.data import hub
from ocrlab.data.archive import DamagedArchiveError, unpack
from ocrlab.data.formats.base import (
    LabelFormat,
    file_of,
    is_archive,
    is_document,
    is_image_name,
    pages_by_file,
)
from ocrlab.data.formats.folder import label_files, list_files, sample_files, stem
from ocrlab.data.formats.parquet import embedded_images, has_images
from ocrlab.data.labels import label_context, read_labels
from ocrlab.data.source import Source
from ocrlab.errors import UserError
from ocrlab.records import Origin, Sample, page_names

MAX_FILE_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Fetched:
    samples: list[Sample]
    images: Callable[[], Iterator[bytes]]  # each distinct file's bytes, one at a time
    origin: Origin


def fetch(source: Source, label_format: LabelFormat, commit: str | None = None) -> Fetched:
    """Reads a source. A hub set is fetched at `commit`, which is what `stamp` gave for it."""
    if source.path or source.url:
        return _LabelFiles.find(source, label_format).fetch(Origin())
    if not (commit := commit or hub.resolve(source)):
        raise UserError(f"the hub is out of reach, so {source.hub} can't be fetched")
    labels = _LabelFiles(source, label_format, hub.download_labels(source, commit))
    if not labels.hold_images():
        names = [labels.in_subfolder(name) for name in labels.image_names() if not labels.escapes(name)]
        hub.download_images(source, commit, labels.image_folder, names)
    return labels.fetch(Origin(source.hub, commit))


def stamp(source: Source, label_format: LabelFormat) -> str | None:
    """Returns a value that changes whenever the source's content does, or None if it is out of reach."""
    if not source.path:
        return hub.resolve(source) if source.hub else "pinned"
    if not (path := local_path(source)).exists():
        return None
    return stamp_files([path]) if is_archive(path) else _LabelFiles.find(source, label_format).stamp()


def local_path(source: Source) -> Path:
    path = workspace.locate(str(source.path))
    # An experiment's copy of a folder holds only what git tracks.
    whole = workspace.root() / path
    return whole if path.is_dir() and whole.is_dir() else path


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
        choices = (path / source.labels, path / source.labels.split("/", 1)[-1])
        if not (inside := next((choice for choice in choices if choice.exists()), None)):
            raise UserError(f"source.labels: {source.place} holds no {source.labels}")
        path = inside
    return path


class _LabelFiles:
    """Reads a source's label files on disk, and finds the images that they name."""

    def __init__(self, source: Source, label_format: LabelFormat, files: list[Path]) -> None:
        self._source, self._format, self._files = source, label_format, files
        self._own = label_format.own_format_of(files[0], source.encoding)
        self._context = label_context(
            label_format, None, source.columns.image, source.columns.text, source.fields or ()
        )
        self._stems: dict[str, dict[str, list[str]]] = {}
        self.image_folder = (files[0] if files[0].is_dir() else files[0].parent) / (source.images or "")
        # An experiment's copy comes first, then the user's workspace.
        folders = [self.image_folder.absolute(), workspace.root() / self.image_folder]
        self._folders = list(dict.fromkeys(map(str, folders)))
        # Labels that came from elsewhere must not have this machine's files sent to a model.
        self._is_confined = not source.path or is_archive(local_path(source))

    @classmethod
    def find(cls, source: Source, label_format: LabelFormat) -> Self:
        files = label_files(label_place(source), source.split, label_format.own_formats)
        return cls(source, label_format, [_as_queued(file) for file in files])

    def fetch(self, origin: Origin) -> Fetched:
        if self.hold_images():
            return Fetched(self.read(), self._embedded_images, origin)
        found: dict[str, str | None] = {}
        counts: dict[str, int] = {}
        expanded: dict[str, tuple[str, ...]] = {}

        def check_page(page: str) -> None:
            if self.escapes(name := file_of(page)):
                raise UserError(f"{name} lies outside the data set's folder")
            name, *others = self._with_suffix(name)
            if others:
                raise UserError(f"both {name} and {others[0]} fit {page}. Write its suffix")
            expanded[page] = (whole := name + page.removeprefix(file_of(page)),)
            hint = "" if found else ". If paths start elsewhere, set --images or source.images"
            found[name] = file = self._find_image(name)
            if not file:
                raise UserError(f"no image at {self.image_folder / name}{hint}")
            if is_document(name):
                from ocrlab.data.documents import count_pages, pages_of  # `probe` seldom needs Pillow

                try:
                    counts[name] = counts.get(name) or count_pages(read_file(file))
                    expanded[page] = pages_of(whole, counts[name])
                except UserError as error:
                    raise UserError(f"{name}: {error}") from error

        def with_pages(sample: Sample) -> Sample:
            pages = tuple(page for name in sample.pages for page in expanded.get(name, (name,)))
            return sample if pages == sample.pages else replace(sample, pages=pages)

        samples = list(map(with_pages, self.read(check_page)))
        return Fetched(samples, lambda: (read_file(file) for file in found.values() if file), origin)

    def image_names(self) -> list[str]:
        return list(pages_by_file(page_names(self.read())))

    def read(self, check_page: Callable[[str], None] = lambda page: None) -> list[Sample]:
        """Reads the samples, and holds them to the source's pins."""
        source, first = self._source, self._files[0]
        if source.labels_sha256:
            if len(self._files) > 1 or first.is_dir():
                raise UserError(
                    f"source.labels_sha256 needs one label file, which {source.place} does not have"
                )
            _check_pin(first, "labels_sha256", source.labels_sha256.lower(), hash_file(first))
        samples = read_labels(
            self._files,
            source.encoding,
            label_format=self._format,
            image_column=source.columns.image,
            text_column=source.columns.text,
            fields=source.fields,
            names_image=lambda cell: any(
                map(self._find_image, self._with_suffix(file_of(cell.replace("\\", "/"))))
            ),
            check_page=check_page,
        )
        _check_pin(first, "count", source.count, len(samples))
        if not source.name_pattern:
            return samples
        pattern = re.compile(source.name_pattern)
        return [_with_name_attributes(sample, pattern) for sample in samples]

    def stamp(self) -> str:
        if (folder := self._files[0]).is_dir():
            names = list_files(folder) if self._own else sample_files(folder)
            return hash_json([names, stamp_files([f"{folder}/{name}" for name in names])])
        content = stamp_files(self._files)
        images = [
            self._find_image(it) or "" for name in self._page_names(content) for it in self._with_suffix(name)
        ]
        return hash_json([content, stamp_files(images)])

    def hold_images(self) -> bool:
        return has_images(self._files[0], self._context)

    def in_subfolder(self, page: str) -> str:
        """Returns where the format's own layout keeps an image, as a hub set does."""
        return f"{self._own.image_folder}/{page}" if self._own and self._own.image_folder else page

    def escapes(self, page: str) -> bool:
        return self._is_confined and (os.path.isabs(page) or page.startswith("../") or page[1:2] == ":")  # noqa: PTH117

    def _with_suffix(self, name: str) -> list[str]:
        """Lists the files that a name may mean, since people often leave out the suffix."""
        if is_image_name(name) or self.escapes(name) or self._find_image(name):
            return [name]
        parent, slash, bare = name.rpartition("/")
        if parent not in self._stems:
            stems = self._stems[parent] = {}
            places = [place for folder in self._folders if os.path.isdir(place := Path(folder, parent))]  # noqa: PTH112
            for file in sorted({normalize("NFC", it.name) for place in places for it in place.iterdir()}):
                if is_image_name(file):
                    stems.setdefault(stem(file), []).append(parent + slash + file)
        return self._stems[parent].get(bare, [name])

    def _find_image(self, page: str) -> str | None:
        # Strings, since making a Path costs more than reading a small crop. macOS saves names in NFD.
        for spelling in (page, normalize("NFD", page), self.in_subfolder(page)):
            for folder in self._folders:
                if os.path.isfile(file := os.path.join(folder, spelling)):  # noqa: PTH113, PTH118
                    return file
        return None

    def _embedded_images(self) -> Iterator[bytes]:
        for file in self._files:
            yield from embedded_images(file, self._context)

    def _page_names(self, content: str) -> list[str]:
        """Lists the images that the labels name. The list is cached, since every `dvc repro` asks."""
        reader = [self._format.text_columns, type(self._own).__name__, hash_code("data", "tasks")]
        try:
            return cached(
                workspace.cache_dir("image-names"),
                [content, self._source.model_dump(), reader],
                lambda: [] if self.hold_images() else self.image_names(),
            )
        except UserError:  # `fetch` reports it, together with the missing images
            return []


def _check_pin(labels: Path, key: str, wanted: object, found: object) -> None:
    if wanted and found != wanted:
        raise UserError(
            f"{labels}: source.{key} is {wanted}, but this file's is {found}.\n"
            "If it is damaged, delete it and fetch it again. If you mean to use other data, empty that key."
        )


def read_file(file: str) -> bytes:
    with open(file, "rb", buffering=0) as opened:  # noqa: PTH123
        if os.fstat(opened.fileno()).st_size > MAX_FILE_BYTES:
            raise UserError(f"{file} is larger than the limit for a file, {MAX_FILE_BYTES // 2**20} MiB")
        return opened.readall()


def _with_name_attributes(sample: Sample, pattern: re.Pattern[str]) -> Sample:
    if not (match := pattern.match(file_of(sample.pages[0]).rpartition("/")[2])):
        return sample
    return replace(sample, attributes=match.groupdict("") | sample.attributes)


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
    """Returns an experiment's own copy of a label file, where it has one."""
    if file.is_relative_to(workspace.root()) and (own := file.relative_to(workspace.root())).is_file():
        return own
    return file
