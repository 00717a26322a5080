"""What `ocrlab status` shows. It asks no server."""

from dataclasses import dataclass

from filelock import Timeout

from ocrlab import workspace
from ocrlab._util.files import Row
from ocrlab.inference import reviews
from ocrlab.inference.job import Job
from ocrlab.inference.store import Store


@dataclass(frozen=True)
class Status:
    benchmark: str
    model: str
    done: int
    total: int
    failed: int | None
    state: str
    seconds_each: float | None
    experiment: str | None = None

    @property
    def seconds_left(self) -> float | None:
        return None if self.seconds_each is None else (self.total - self.done) * self.seconds_each


def statuses(jobs: list[Job], store: Store) -> list[Status]:
    """Of these jobs, of all others that are running on the store, and of this workspace's experiments."""
    progress = store.records("progress")
    for request, record in progress.items():
        if record["state"] == "running" and not _is_locked(store, request):
            record["state"] = "killed"
    waiting = reviews.waiting(store, "review")
    found = [
        _status(job, store, progress.get(job.request.signature), job.signature in waiting) for job in jobs
    ]
    listed = {(job.request.signature, job.benchmark) for job in jobs}
    copied = {request: it for request, it in progress.items() if it["copy_of"] == workspace.identity()}
    # Finished experiments pile up, so only each model's latest on a benchmark is shown.
    latest = {(it["benchmark"], it["model"]): request for request, it in copied.items()}.values()
    shown = {*latest, *(request for request, it in copied.items() if it["state"] != "done")}
    return found + [
        _recorded(it)
        for request, it in progress.items()
        if (it["state"] == "running" or request in shown) and (request, it["benchmark"]) not in listed
    ]


def _recorded(progress: Row) -> Status:
    keys = ("benchmark", "model", "done", "total", "state", "seconds_each", "experiment")
    return Status(**{key: progress[key] for key in keys}, failed=None)


def _status(job: Job, store: Store, progress: Row | None, needs_approval: bool) -> Status:
    total, pending = len(set(job.keys)), len(job.pending(store))
    state = "waiting" if pending else "done"
    if needs_approval:
        state = "needs approval"
    elif pending and progress and progress["benchmark"] == job.benchmark and progress["state"] != "done":
        state = progress["state"]
    failed, pace = len(store.failed(job.keys)), progress["seconds_each"] if progress else None
    return Status(job.benchmark, job.model_name, total - pending, total, failed, state, pace)


def _is_locked(store: Store, name: str) -> bool:
    try:
        with store.lock(name).acquire(blocking=False):
            return False
    except Timeout:
        return True
