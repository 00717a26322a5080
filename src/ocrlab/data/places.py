"""Where a source's label files and images are on disk."""

import os
from pathlib import Path
from unicodedata import normalize

from ocrlab import workspace
from ocrlab.data.archive import DamagedArchiveError, unpack
from ocrlab.data.formats.base import LabelFormat, is_archive
from ocrlab.data.formats.folder import label_files
from ocrlab.data.source import Source
from ocrlab.errors import UserError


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
