"""Times whole processes and prints a Markdown table row for each."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

# Linux starts a child's peak memory at its parent's, so a small process of its own does the launching.
_LAUNCHER = Path(__file__).with_name("launch.py")


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    megabytes: float  # of the largest process
    output: str


def measure(*command: object, cwd: Path, allowed: tuple[int, ...] = (0,)) -> Cost:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-S", _LAUNCHER, usage.name, *map(str, command)],
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        wall = time.perf_counter() - start
        if done.returncode not in allowed:
            sys.exit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        cpu, megabytes = map(float, usage.read().split())
    return Cost(cpu, wall, megabytes, done.stdout)


def heading(title: str) -> None:
    print(f"\n### {title}\n\n| what | CPU s | wall s | peak MB |\n|---|--:|--:|--:|", flush=True)


def timed(what: str, *command: object, cwd: Path, allowed: tuple[int, ...] = (0,)) -> Cost:
    cost = measure(*command, cwd=cwd, allowed=allowed)
    print(f"| {what} | {cost.cpu:.2f} | {cost.wall:.2f} | {cost.megabytes:.0f} |", flush=True)
    return cost
