"""Any program that prints an image's text, such as Tesseract. No shell is involved."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from os.path import isfile
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import Field

from ocrlab import workspace
from ocrlab._util.cache import stamp_files
from ocrlab._util.hashing import hash_json
from ocrlab.backends.base import Failure, LiveModel, Loaded, Outage, Question, Reply, Settings, image_format
from ocrlab.records import Identity

_IMAGE = "{image}"
_VERSION_SECONDS = 60
_SHOWN_CHARACTERS = 500


class CommandModel(LiveModel):
    command: list[str] = Field(min_length=1)
    version_command: list[str] | None = Field(default=None, min_length=1)
    revision: str | None = None

    def inputs(self) -> list[Path]:
        return [Path(word) for word in _located(self.command) if isfile(word)]  # noqa: PTH113

    def identify(self) -> Identity:
        program, *arguments = _located(self.command)
        if not (found := shutil.which(program)):
            raise Outage(f"there is no program `{program}`. Install it, or give its path.")
        version = self._version(program)
        # A script is the real program, whatever version its interpreter or an old constant in it gives.
        files = [Path(word) for word in arguments if isfile(word)]  # noqa: PTH113 (a long word is no error)
        if version is None or _is_script(Path(found)):
            files.append(Path(found))
        return Identity(hash_json([self.command, self.revision, stamp_files(files)]), version)

    def settings(self, question: Question, identity: Identity) -> Settings:
        return {}

    @contextmanager
    def load(self, settings: Settings, identity: Identity, timeout: float) -> Iterator[Loaded]:
        command = _located(self.command)
        takes_file = any(_IMAGE in word for word in command)

        def read(image: bytes) -> Reply:
            with TemporaryDirectory(prefix="ocrlab-") as folder:
                file = Path(folder, f"image.{image_format(image)}")
                file.write_bytes(image)
                words = [word.replace(_IMAGE, str(file)) for word in command]
                done = _run(words, b"" if takes_file else image, timeout)
            return Reply(done.stdout.decode("utf-8-sig", errors="replace"), truncated=False)

        yield Loaded(read, read)

    def _version(self, program: str) -> str | None:
        try:
            done = _run(_located(self.version_command or [program, "--version"]), b"", _VERSION_SECONDS)
        except Failure as error:
            if self.version_command or error.worth_retrying:
                raise Outage(f"its version is unknown: {error}") from error
            return None
        # Later lines tend to describe the machine.
        first_line, _, _ = (done.stdout or done.stderr).decode(errors="replace").strip().partition("\n")
        return first_line.strip() or None


def _located(command: list[str]) -> list[str]:
    """Queued experiments run in a copy of the workspace, which lacks its untracked files."""
    return [
        str(path) if not isfile(word) and isfile(path := workspace.root() / word) else word  # noqa: PTH113
        for word in command
    ]


def _is_script(program: Path) -> bool:
    with program.open("rb") as file:
        return file.read(2) == b"#!"


def _run(words: list[str], given: bytes, timeout: float) -> subprocess.CompletedProcess[bytes]:
    try:
        done = subprocess.run(words, input=given, capture_output=True, timeout=timeout)
    except subprocess.TimeoutExpired as error:
        raise Failure(f"no answer within {timeout:g} s", worth_retrying=True) from error
    except OSError as error:
        raise Outage(f"`{words[0]}` cannot be started: {error.strerror}") from error
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-_SHOWN_CHARACTERS:]
        killed = done.returncode < 0
        raise Failure(f"`{Path(words[0]).name}` ended with status {done.returncode}: {said}", killed)
    return done
