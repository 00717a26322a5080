"""Runs containers that have no network and a time limit, and removes them when the run ends."""

import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from ocrlab.errors import UserError

_ENGINE_SECONDS = 120
_COULD_NOT_START = "created"


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    writable: bool = False

    def __str__(self) -> str:
        # Docker reads this as a line of CSV, and a folder's name may hold commas and quotes.
        source = str(self.source.resolve()).replace('"', '""')
        return f'type=bind,"src={source}",dst={self.target}' + ("" if self.writable else ",readonly")


def require_image(image: str, before_pulling: str) -> None:
    """Check that the engine answers and has the image, and pull it, with a warning, if it is missing."""
    if not shutil.which("docker"):
        raise UserError("Docker is not installed")
    if (engine := _ask("version", "--format", "{{.Server.Version}}")).returncode:
        raise UserError(f"Docker's engine does not answer ({_last_line(engine.stderr)})")
    if not _ask("image", "inspect", image).returncode:
        return
    if "@" not in image:
        raise UserError(f"Docker has no image {image}")
    print(f"Pulling {image}\n{before_pulling}", file=sys.stderr, flush=True)
    pull = subprocess.run(["docker", "pull", image], stderr=subprocess.PIPE, errors="replace", check=False)
    if pull.returncode:
        raise UserError(f"could not pull {image} ({_last_line(pull.stderr)})")


def run_container(
    image: str,
    arguments: Sequence[str],
    mounts: Sequence[Mount],
    environment: Mapping[str, str],
    seconds: float,
    log: Path,
) -> int | None:
    """Run the image, and return its exit status, or None if it was stopped at the time limit."""
    name = f"ocrlab-evaluator-{uuid4().hex[:12]}"
    options = ["--name", name, "--network", "none", "--pull", "never", "--security-opt", "no-new-privileges"]
    options += [f"--mount={mount}" for mount in mounts]
    options += [f"--env={key}={value}" for key, value in environment.items()]
    with _signals_as_exit(), log.open("wb") as output:
        creating = _spawn(output.fileno(), "create", *options, image, *arguments)
        try:
            status = creating.wait() or _attach(name, output.fileno(), seconds)
            if creating.returncode or _state(name) == _COULD_NOT_START:
                raise UserError(
                    f"Docker could not start {image} ({_last_line(log.read_text('utf-8', 'replace'))})"
                )
            return status
        finally:
            # Removing it before the engine has made it would leave it behind.
            creating.wait()
            _spawn(subprocess.DEVNULL, "rm", "--force", "--volumes", name).wait()


def _attach(name: str, output: int, seconds: float) -> int | None:
    client = _spawn(output, "start", "--attach", name)
    try:
        return client.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        client.kill()
        client.wait()


def _state(name: str) -> str:
    """Return the container's state. A lost engine is an error, so that no page is blamed for it."""
    if (state := _ask("inspect", "--format", "{{.State.Status}}", name)).returncode:
        raise UserError(f"Docker lost the container {name} ({_last_line(state.stderr)})")
    return state.stdout.strip()


def _spawn(output: int, *arguments: str) -> subprocess.Popen[bytes]:
    """Start Docker's client in its own session, so that Ctrl-C reaches only us and we clean up in order."""
    return subprocess.Popen(
        ["docker", *arguments], stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
    )


def _ask(*arguments: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            ["docker", *arguments],
            capture_output=True,
            errors="replace",
            timeout=_ENGINE_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise UserError(f"Docker's engine gave no answer in {_ENGINE_SECONDS} s") from error


@contextmanager
def _signals_as_exit() -> Iterator[None]:
    """Make `kill` and a closed terminal clean up as Ctrl-C does. What nohup ignores stays ignored."""
    numbers = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda received, frame: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:300]
