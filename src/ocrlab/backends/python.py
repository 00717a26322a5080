"""Runs a function of the user's, such as a Transformers model, EasyOCR or a vendor's SDK.

It lives in a process of its own, so that a call can be ended at its deadline, a crash costs one image, and
the GPU is free afterwards.
"""

import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from ocrlab import workspace
from ocrlab._util.cache import stamp_files
from ocrlab._util.files import files_under
from ocrlab._util.hashing import hash_json
from ocrlab._util.user_code import module_files, with_original
from ocrlab.backends.base import (
    MAX_REPLY_BYTES,
    Failure,
    LiveModel,
    Loaded,
    Outage,
    Question,
    Reply,
    RequestSettings,
    over_size_limit,
    timed_out,
    warm_up_options,
)
from ocrlab.errors import UserError
from ocrlab.records import Identity, Notice

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

_SHOWN_CHARACTERS = 500


class PythonModel(LiveModel):
    """Calls `function` once. It returns `read(image: bytes, *, prompt, options) -> str`."""

    generative: ClassVar[bool] = True
    tried_in_preflight: ClassVar[bool] = False  # loading may take minutes, and must happen once

    function: str = Field(pattern=r"^\w+(\.\w+)*:\w+$")
    revision: str | None = None
    files: list[str] = Field(default_factory=list)  # weights and settings that the code reads

    def inputs(self) -> list[Path]:
        return [*module_files(self._module, sys.path), *map(workspace.locate, self.files)]

    def identify(self) -> Identity:
        code, version = module_files(self._module, sys.path), None
        if not code:
            version = _installed_version(self._module)
        stamps = [stamp_files(code), *(stamp_files(_files_at(path)) for path in self.files)]
        return Identity(hash_json([self.function, self.revision, stamps]), version)

    def settings(self, question: Question, identity: Identity) -> RequestSettings:
        if question.system is not None or question.prompt_first:
            raise UserError("`read` gets the prompt and options alone. Put a system prompt in your code.")
        return {"prompt": question.prompt, "options": question.sent_options}

    def notices(self, question: Question, identity: Identity) -> list[Notice]:
        unused = {"schema_not_sent": question.json_schema is not None, "loops_not_cut": question.cut_loops}
        return [Notice(code) for code, is_asked in unused.items() if is_asked]

    @contextmanager
    def load(self, settings: RequestSettings, identity: Identity, timeout: float) -> Iterator[Loaded]:
        engine = _Engine(self.function, timeout)
        prompt, options = settings["prompt"], settings["options"]
        brief = warm_up_options(options)
        try:
            yield Loaded(
                lambda image: engine.read(image, prompt, options),
                lambda image: engine.read(image, prompt, brief),
                read_with_prompt=lambda image, own: engine.read(image, own, options),
            )
        finally:
            engine.close()

    @property
    def _module(self) -> str:
        return self.function.partition(":")[0]


def _files_at(path: str) -> list[Path]:
    if not (found := workspace.locate(path)).exists():
        raise Outage(f"`files`: there is nothing at {path}")
    return files_under(found)


def _installed_version(module: str) -> str:
    """Names the release of the package that holds a module which is not the user's own."""
    from importlib.metadata import packages_distributions, version

    package = module.partition(".")[0]
    if not find_spec(package):
        raise Outage(f"there is no module `{module}`. Put {package}.py beside params.yaml, or install it.")
    return " ".join(f"{name} {version(name)}" for name in sorted(packages_distributions().get(package, [])))


class _Engine:
    """Hands images to the user's process one at a time, and starts it again after it has ended."""

    def __init__(self, function: str, timeout: float) -> None:
        self._function, self._timeout, self._in_use = function, timeout, Lock()
        self._process: BaseProcess | None = None

    def read(self, image: bytes, prompt: str | None, options: dict[str, Any]) -> Reply:
        with self._in_use:
            if not self._process:
                self._start()
            try:
                self._pipe.send((image, prompt, options))
                if not self._pipe.poll(self._timeout):
                    self.close()
                    raise timed_out(self._timeout)
                text, error = self._pipe.recv()
            except (EOFError, OSError) as ended:
                raise Failure(f"its process ended with status {self.close()}", worth_retrying=True) from ended
        if error:
            raise Failure(error, worth_retrying=True)
        if len(text) > MAX_REPLY_BYTES:
            raise over_size_limit()
        return Reply(text)

    def close(self) -> int | None:
        """Ends the process, and returns its exit status."""
        if not (process := self._process):
            return None
        self._process = None
        self._pipe.close()
        process.join(1)
        process.kill()
        process.join()
        return process.exitcode

    def _start(self) -> None:
        import multiprocessing

        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(self._function, theirs))
        self._process.start()
        theirs.close()
        try:
            error = self._pipe.recv()  # with no deadline, since it may download its weights
        except EOFError:
            error = f"its process ended with status {self.close()}"
        if error:
            self.close()
            raise Outage(f"`{self._function}` failed: {error}")


def _serve(function: str, pipe: "Connection") -> None:
    """Runs in the user's process: loads the model, then answers until the pipe closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    os.dup2(2, 1)  # what it prints must not end up in the output of `--json`
    sys.path[:0] = map(str, with_original(Path.cwd()))
    module, _, name = function.partition(":")
    try:
        if not callable(read := getattr(import_module(module), name)()):
            raise TypeError(f"it must return the function that reads an image, not {read!r:.40}")
    except Exception as error:
        traceback.print_exc()
        pipe.send(_describe(error))
        return
    with suppress(EOFError, OSError):
        pipe.send(None)
        while True:
            image, prompt, options = pipe.recv()
            try:
                if not isinstance(text := read(image, prompt=prompt, options=options), str):
                    raise TypeError(f"`read` must return a string, not {text!r:.40}")
                reply: tuple[str, str | None] = str(text), None
            except Exception as error:
                reply = "", _describe(error)
            pipe.send(reply)


def _describe(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{error!r:.{_SHOWN_CHARACTERS}} at {Path(place.filename).name}, line {place.lineno}"
