"""Unpacks archives safely: only plain files, only inside the target folder, and only up to a limit."""

import gzip
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

from ocrlab import workspace
from ocrlab._util.cache import stamp_files
from ocrlab.errors import UserError

MAX_UNPACKED_BYTES = 100 * 2**30
MAX_MEMBERS = 5_000_000
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError)


class DamagedArchiveError(UserError):
    pass


def unpack(archive: Path) -> Path:
    """Returns the folder that holds the archive's content, which is unpacked once for each workspace."""
    from filelock import FileLock

    target = workspace.cache_dir("unpacked") / stamp_files([archive])[:16]
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            with TemporaryDirectory(dir=target.parent) as scratch:
                (folder := Path(scratch) / "content").mkdir()
                try:
                    _extract(archive, folder)
                except _DAMAGE as error:
                    raise DamagedArchiveError(f"{archive} is not a whole tar or zip archive") from error
                except (UnicodeError, RuntimeError) as error:
                    raise UserError(
                        f"{archive} has a password, a rare compression, or names that are not UTF-8. "
                        "Unpack it yourself and set source.path to the folder."
                    ) from error
                folder.rename(target)
    return target


def _extract(archive: Path, folder: Path) -> None:
    total = 0
    for count, (name, size, content) in enumerate(_members(archive), 1):
        name.encode()  # tarfile hides bytes that are not UTF-8 in surrogates
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or not (folder / path).is_relative_to(folder):
            raise UserError(f"{archive}: refused, because '{name}' would land outside its folder")
        total += size
        if total > MAX_UNPACKED_BYTES or count > MAX_MEMBERS:
            raise UserError(
                f"{archive} unpacks to over {MAX_UNPACKED_BYTES // 2**30} GiB or {MAX_MEMBERS:,} files. "
                "If you trust it, unpack it yourself and set source.path to the folder."
            )
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with (folder / path).open("wb") as file:
            shutil.copyfileobj(content, file)


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """Yields each file's name, size and content. Links and devices are left out."""
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive, encoding="utf-8") as tar:
            for member in tar:
                if member.isfile() and (content := tar.extractfile(member)):
                    yield member.name, member.size, content
            # The compression's checksum comes last, and tarfile stops before it.
            while tar.fileobj.read(2**20):
                pass
    else:
        with zipfile.ZipFile(archive, metadata_encoding="utf-8") as zipped:
            for info in zipped.infolist():
                if not info.is_dir():
                    with zipped.open(info) as content:
                        yield info.filename, info.file_size, content
