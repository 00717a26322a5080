"""Runs programs with a hard deadline and a limit on what they print."""

import os
import selectors
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path


class TooMuchOutputError(Exception):
    """A program printed more than the limit."""


class Programs:
    """Runs programs from any number of threads. Each has a process group, which its children share."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._running: set[subprocess.Popen[bytes]] = set()

    def close(self) -> None:
        """Ends the programs that other threads still wait for. Ctrl-C does not reach their groups."""
        for process in self._running.copy():
            _kill_group(process)

    def run(self, words: list[str], stdin: Path | None, timeout: float) -> subprocess.CompletedProcess[bytes]:
        """Raises `subprocess.TimeoutExpired` or `TooMuchOutputError`, after ending the whole group."""
        deadline = time.monotonic() + timeout
        with (
            (stdin or Path(os.devnull)).open("rb") as given,
            subprocess.Popen(
                words, stdin=given, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
            ) as process,
        ):
            try:
                self._running.add(process)
                stdout, stderr = self._read(process, deadline)
                status = process.wait(deadline - time.monotonic())
            except BaseException:
                _kill_group(process)
                raise
            finally:
                self._running.discard(process)
        return subprocess.CompletedProcess(words, status, stdout, stderr)

    def _read(self, process: subprocess.Popen[bytes], deadline: float) -> tuple[bytes, bytes]:
        assert process.stdout and process.stderr
        stdout, stderr = bytearray(), bytearray()
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ, stdout)
            selector.register(process.stderr, selectors.EVENT_READ, stderr)
            while selector.get_map():
                if (left := deadline - time.monotonic()) <= 0:
                    raise subprocess.TimeoutExpired(process.args, 0)
                for pipe, _ in selector.select(left):
                    if chunk := os.read(pipe.fd, 2**16):
                        pipe.data.extend(chunk)
                    else:
                        selector.unregister(pipe.fileobj)
                if len(stdout) + len(stderr) > self._max_bytes:
                    raise TooMuchOutputError
        return bytes(stdout), bytes(stderr)


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group that has ended
        os.killpg(process.pid, signal.SIGKILL)
