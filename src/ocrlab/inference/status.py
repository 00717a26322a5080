"""Tells how far each job is: by a bar on its own terminal, and by `ocrlab status` on another."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from tqdm import tqdm

from ocrlab import workspace
from ocrlab.backends.base import Outage
from ocrlab.inference.job import Job
from ocrlab.inference.store import Progress, Store

_RECORD_SECONDS = 1


class Tracker:
    """Draws a running job's bar, and records its progress in the store."""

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
        """Starts the clock, since loading the model says nothing about the time left."""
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
        progress = Progress(
            self._job.benchmark,
            self._job.model_name,
            state,
            self._done,
            self._total,
            seconds_each=(self._recorded_at - self._started_at) / asked if asked else None,
            # Queued, `--temp` and ablation runs leave no files in the workspace that they were copied from.
            copy_of=workspace.identity() if str(Path.cwd()) != workspace.identity() else None,
            experiment=os.environ.get("DVC_EXP_NAME"),
        )
        self._store.progress.set(self._job.request.signature, progress)

    def stored(self) -> str:
        return f"{self._total - len(self._job.pending(self._store)):,} of {self._total:,} answers are stored"


@contextmanager
def track(job: Job, store: Store, pending: int, end: str) -> Iterator[Tracker]:
    """Tracks a job, and says how far it came if it stops. `end` is its state once it has finished."""
    tracker = Tracker(job, store, pending)
    tracker.record("running")
    try:
        with tracker.bar:
            yield tracker
    except KeyboardInterrupt:
        tracker.record("interrupted")
        tracker.say(f"stopped. {tracker.stored()}; the same command goes on from there.")
        raise
    except Outage as error:
        tracker.record("stopped by an outage")
        raise Outage(
            f"{job.title} stopped: {error}\n{tracker.stored()}, and nothing was scored. "
            "Once that is mended, the same command goes on from there."
        ) from error
    tracker.record(end)


class Status(NamedTuple):
    progress: Progress
    failed: int | None = None  # None for a job that this workspace has not planned

    @property
    def seconds_left(self) -> float:
        return (self.progress.total - self.progress.done) * (self.progress.seconds_each or 0)


def statuses(jobs: list[Job], store: Store, waiting: Collection[str]) -> list[Status]:
    """Lists these jobs, all others that run on the store, and this workspace's experiments.

    `waiting` has the signatures of the jobs that need approval. No server is asked.
    """
    progress = store.progress.all()
    for request, record in progress.items():
        if record.state == "running" and not _is_locked(store, request):
            progress[request] = replace(record, state="killed")
    found = [
        _status(job, store, progress.get(job.request.signature), bool(waiting) and job.signature in waiting)
        for job in jobs
    ]
    listed = {(job.request.signature, job.benchmark) for job in jobs}
    copied = {request: it for request, it in progress.items() if it.copy_of == workspace.identity()}
    # Finished experiments pile up, so only each model's latest on a benchmark is shown.
    latest = {(it.benchmark, it.model): request for request, it in copied.items()}.values()
    shown = {*latest, *(request for request, it in copied.items() if it.state != "done")}
    return found + [
        Status(it)
        for request, it in progress.items()
        if (it.state == "running" or request in shown) and (request, it.benchmark) not in listed
    ]


def _status(job: Job, store: Store, recorded: Progress | None, needs_approval: bool) -> Status:
    total, (answered, failed) = len(set(job.keys)), store.count(job.keys)
    pending = total - answered
    state = "waiting" if pending else "done"
    if needs_approval:
        state = "needs approval"
    elif pending and recorded and recorded.benchmark == job.benchmark and recorded.state != "done":
        state = recorded.state
    pace = recorded.seconds_each if recorded else None
    progress = Progress(job.benchmark, job.model_name, state, answered, total, pace)
    return Status(progress, failed)


def _is_locked(store: Store, name: str) -> bool:
    from filelock import Timeout

    try:
        with store.lock(name).acquire(blocking=False):
            return False
    except Timeout:
        return True
