"""Runs any program that prints an image's text, such as Tesseract. No shell is involved."""

# ruff: noqa: PTH110, PTH112, PTH113 (pathlib raises if an argument is too long for a path)

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from os.path import exists, isdir, isfile
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from pydantic import Field

from ocrlab import workspace
from ocrlab._util.cache import stamp_files
from ocrlab._util.command_files import code_files, paths_in, shebang, shell_words, walk
from ocrlab._util.hashing import hash_json
from ocrlab._util.process import Programs, TooMuchOutputError
from ocrlab._util.user_code import with_original
from ocrlab.backends.base import (
    MAX_REPLY_BYTES,
    Failure,
    LiveModel,
    Loaded,
    Outage,
    Question,
    Reply,
    RequestSettings,
    image_format,
    over_size_limit,
    timed_out,
)
from ocrlab.errors import UserError
from ocrlab.records import Identity

MAX_FOLDER_FILES = 50_000
_IMAGE = "{image}"
_VERSION_SECONDS = 60
_SHOWN_CHARACTERS = 500
_PYTHON = re.compile(r"(?:\S*/)?python[\d.]*")
# These change with every run or experiment, and are no part of a model.
_OUR_PATHS = (
    *workspace.OUTPUTS,
    workspace.PARAMS,
    workspace.DVC_YAML,
    workspace.DVC_LOCK,
    workspace.REVIEW_QUEUE,
    "dvc_plots",
    "experiments",
)


class CommandModel(LiveModel):
    command: list[str] = Field(min_length=1)
    version_command: list[str] | None = Field(default=None, min_length=1)
    revision: str | None = None
    ignore: list[str] = Field(default_factory=list)  # paths that are no part of the model, such as its log

    def inputs(self) -> list[Path]:
        root = workspace.root().resolve()
        named = [path for path in self._named_paths() if not root.is_relative_to(path)]
        return list(dict.fromkeys(named + self._code()))

    def identify(self) -> Identity:
        program, *arguments = _located(self.command)
        if not (found := shutil.which(program)):
            raise Outage(f"there is no program `{program}`. Install it, or give its path.")
        version = self._version(program)
        # A script is the real program, whatever version its interpreter or an old constant in it gives.
        files = [Path(word) for word in arguments if isfile(word) and not self._ignores(Path(word))]
        if version is None or shebang(Path(found)):
            files.append(Path(found))
        # A command with nothing more must keep the digest that ocrlab 0.1 gave it.
        more = self._further_stamps({file.resolve() for file in files})
        return Identity(hash_json([self.command, self.revision, stamp_files(files), *more]), version)

    def settings(self, question: Question, identity: Identity) -> RequestSettings:
        return {}

    @contextmanager
    def load(self, settings: RequestSettings, identity: Identity, timeout: float) -> Iterator[Loaded]:
        command = _located(self.command)
        takes_file = any(_IMAGE in word for word in command)

        def read(image: bytes) -> Reply:
            with TemporaryDirectory(prefix="ocrlab-") as folder:
                file = Path(folder, f"image.{image_format(image)}")
                file.write_bytes(image)
                words = [word.replace(_IMAGE, str(file)) for word in command]
                done = _run(programs, words, None if takes_file else file, timeout)
            return Reply(done.stdout.decode("utf-8-sig", errors="replace"), truncated=False)

        with closing(Programs(MAX_REPLY_BYTES)) as programs:
            yield Loaded(read, read)

    def _version(self, program: str) -> str | None:
        try:
            done = _ask(_located(self.version_command or [program, "--version"]))
        except Failure as error:
            if self.version_command or error.worth_retrying:
                raise Outage(f"its version is unknown: {error}") from error
            return None
        # Later lines tend to describe the machine.
        first_line, _, _ = (done.stdout or done.stderr).decode(errors="replace").strip().partition("\n")
        return first_line.strip() or None

    def _further_stamps(self, stamped: set[Path]) -> list[object]:
        """Stamps the user's code and each named path apart, so that an edit does not hash weights again."""
        stamps: list[object] = []
        if code := [file for file in self._code() if file not in stamped]:
            stamps.append(stamp_files(code))
        for path in self._named_paths():
            if path.is_file() and path not in stamped:
                stamps.append(stamp_files([path]))
            elif path.is_dir() and (files := self._files_in(path)):
                stamps.append([list(files), stamp_files(list(files.values()))])
        return stamps

    def _named_paths(self) -> list[Path]:
        """Lists the paths in the arguments: `A`, `--key=A`, `@A`, `A,B` and Docker's `A:/mount`."""
        paths = paths_in(self.command[1:])
        # A word of a shell's line may well be a folder's name by chance, so only files count there.
        paths += filter(Path.is_file, paths_in(shell_words(self.command)))
        scratch = (Path("/"), Path(gettempdir()).resolve())
        return [path for path in dict.fromkeys(paths) if path not in scratch and not self._ignores(path)]

    def _code(self) -> list[Path]:
        program, *arguments = _located(self.command)
        files = code_files([shutil.which(program) or program, *arguments], _python_path)
        return [file for file in files if not self._ignores(file)]

    def _ignores(self, path: Path) -> bool:
        return any(path.resolve().is_relative_to(ignored) for ignored in _resolved(self.ignore))

    def _files_in(self, folder: Path) -> dict[str, Path]:
        """Lists a folder's files by their names in it, in order. An experiment's own file comes first."""
        skipped = {*_resolved([*self.ignore, *map(str, _OUR_PATHS)]), workspace.store_path().resolve()}
        files: dict[str, Path] = {}
        for top in with_original(folder):
            for file in walk(top, skipped):
                files.setdefault(file.relative_to(top).as_posix(), file)
                if len(files) > MAX_FOLDER_FILES:
                    raise UserError(
                        f"a model's `command` names {folder}, which holds more than {MAX_FOLDER_FILES:,} "
                        "files. List it, or what the program does not read of it, in the model's `ignore`."
                    )
        return dict(sorted(files.items()))


def _python_path(words: list[str]) -> list[str]:
    """Asks the command's own Python where it imports from, since packages may be installed as editable."""
    stated = [word.removeprefix("PYTHONPATH=") for word in words if word.startswith("PYTHONPATH=")]
    lists = [*stated, os.environ.get("PYTHONPATH", "")]
    if python := next(filter(_PYTHON.fullmatch, words), None):
        with suppress(Failure, Outage):  # it may exist only in a container
            asked = _ask(_located([python, "-c", "import sys; print(*sys.path, sep=':', end='')"]))
            lists.append(os.fsdecode(asked.stdout))
    return [folder for folders in lists for folder in folders.strip("\"'").split(":") if folder]


def _located(command: list[str]) -> list[str]:
    """Points to the user's files where an experiment's copy of the workspace lacks them."""
    located: list[str] = []
    for word in command:
        option, equals, value = word.partition("=")
        # A program or a module may share its name with a folder.
        takes_folder = bool(located) and located[-1] != "-m"
        if not exists(word) and (
            isfile(path := workspace.root() / word) or (word and takes_folder and isdir(path))
        ):
            located.append(str(path))
        elif value and not exists(value) and exists(path := workspace.root() / value):
            located.append(f"{option}{equals}{path}")
        else:
            located.append(word)
    return located


def _resolved(names: list[str]) -> list[Path]:
    return [twin for name in names for twin in with_original(Path(name).expanduser())]


def _ask(words: list[str]) -> subprocess.CompletedProcess[bytes]:
    return _run(Programs(MAX_REPLY_BYTES), words, None, _VERSION_SECONDS)


def _run(
    programs: Programs, words: list[str], stdin: Path | None, timeout: float
) -> subprocess.CompletedProcess[bytes]:
    try:
        done = programs.run(words, stdin, timeout)
    except subprocess.TimeoutExpired as error:
        raise timed_out(timeout) from error
    except TooMuchOutputError as error:
        raise over_size_limit() from error
    except OSError as error:
        raise Outage(f"`{words[0]}` cannot be started: {error.strerror}") from error
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-_SHOWN_CHARACTERS:]
        killed = done.returncode < 0
        raise Failure(f"`{Path(words[0]).name}` ended with status {done.returncode}: {said}", killed)
    return done
