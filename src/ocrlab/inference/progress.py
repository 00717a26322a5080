"""How far a job is: a bar on this terminal, and a record for `ocrlab status` on another."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic

from tqdm import tqdm

from ocrlab import workspace
from ocrlab.backends.base import Outage
from ocrlab.inference.job import Job
from ocrlab.inference.store import Store

_RECORD_SECONDS = 1


class Progress:
    def __init__(self, job: Job, store: Store, pending: int) -> None:
        self._job, self._store = job, store
        self._total = len(set(job.keys))
        self._before = self._done = self._total - pending
        self._failed = 0
        self._started_at = self._recorded_at = monotonic()
        self.bar = tqdm(
            desc=job.title, total=self._total, initial=self._done, unit="image", smoothing=0.05, disable=None
        )

    def start(self) -> None:
        """Loading the model says nothing about the time left."""
        self._started_at = monotonic()
        if not self.bar.disable:
            self.bar.unpause()

    def advance(self, failed: bool) -> None:
        self._done += 1
        self.bar.update()
        if failed:
            self._failed += 1
            self.bar.set_postfix(failed=self._failed)
        if monotonic() - self._recorded_at >= _RECORD_SECONDS:
            self.record("running")

    def say(self, message: str) -> None:
        tqdm.write(f"{self._job.title}: {message}", sys.stderr)

    def record(self, state: str) -> None:
        self._recorded_at = monotonic()
        asked = self._done - self._before
        record = {
            "benchmark": self._job.benchmark,
            "model": self._job.model_name,
            "state": state,
            "done": self._done,
            "total": self._total,
            "seconds_each": (self._recorded_at - self._started_at) / asked if asked else None,
            # Queued, `--temp` and ablation runs leave no files in the workspace that they were copied from.
            "copy_of": workspace.identity() if str(Path.cwd()) != workspace.identity() else None,
            "experiment": os.environ.get("DVC_EXP_NAME"),
        }
        self._store.set_record("progress", self._job.request.signature, record)

    def stored(self) -> str:
        return f"{self._total - len(self._job.pending(self._store)):,} of {self._total:,} answers are stored"


@contextmanager
def track(job: Job, store: Store, pending: int, end: str) -> Iterator[Progress]:
    progress = Progress(job, store, pending)
    progress.record("running")
    try:
        with progress.bar:
            yield progress
    except KeyboardInterrupt:
        progress.record("interrupted")
        progress.say(f"stopped. {progress.stored()}; the same command goes on from there.")
        raise
    except Outage as error:
        progress.record("stopped by an outage")
        raise Outage(
            f"{job.title} stopped: {error}\n{progress.stored()}, and nothing was scored. "
            "Once that is mended, the same command goes on from there."
        ) from error
    progress.record(end)
