"""Times whole processes, children included, and prints a Markdown table row for each."""

import os
import shlex
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

_LAUNCHER = Path(__file__).with_name("launch.py")


@dataclass(frozen=True)
class Cost:
    cpu: float = 0
    wall: float = 0
    megabytes: float = 0  # of the largest process
    stages: dict[str, "Cost"] = field(default_factory=dict)

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.cpu + other.cpu, self.wall + other.wall, max(self.megabytes, other.megabytes))


def heading(title: str) -> None:
    print(f"\n### {title}\n\n| what | CPU s | wall s | peak MB |\n|---|--:|--:|--:|", flush=True)


def row(what: str, cost: Cost) -> None:
    print(f"| {what} | {cost.cpu:.2f} | {cost.wall:.2f} | {cost.megabytes:.0f} |", flush=True)


def beside(what: str, ours: float, other: str, theirs: float, target: float | None = None) -> None:
    """Prints a cost beside its baseline. `target` is how many times as fast ocrlab should be."""
    aim = f" (target {target:g}: {'met' if theirs >= target * ours else 'missed'})" if target else ""
    print(f"- {what}: ocrlab {ours:.2f}, {other} {theirs:.2f}; {theirs / ours:.2f} times as fast{aim}.")


def timed(what: str | None, *command: object, cwd: Path, stages: bool = False, verdict: bool = False) -> Cost:
    """With `stages`, each DVC stage is timed too. With `verdict`, a non-zero status is a result."""
    with TemporaryDirectory() as scratch:
        (log := Path(scratch, "log")).touch()
        launch = [sys.executable, "-S", str(_LAUNCHER), str(log)]
        environment = os.environ.copy()
        if stages:  # DVC runs the first `python` on PATH
            shim = Path(scratch, "python")
            shim.write_text(f'#!/bin/sh\nexec {shlex.join([*launch, sys.executable])} "$@"\n')
            shim.chmod(0o755)
            environment["PATH"] = f"{scratch}{os.pathsep}{environment['PATH']}"
        done = subprocess.run(
            [*launch, *map(str, command)],
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode and not (verdict and done.stdout):
            sys.exit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        *inner, whole = (line.split() for line in log.read_text().splitlines())
    by_stage: dict[str, Cost] = defaultdict(Cost)
    for words in inner:
        if "stage" in words:
            by_stage[words[words.index("stage") + 1]] += Cost(*map(float, words[:3]))
    cost = Cost(*map(float, whole[:3]), by_stage)
    if what:
        row(what, cost)
        for stage, part in by_stage.items():
            row(f"– {stage}", part)
    return cost
