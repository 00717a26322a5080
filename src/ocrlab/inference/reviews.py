"""Questions for a person, and their approvals.

They live in the store, so `ocrlab approve` also finds those of queued experiments, whose folders are gone.
"""

from contextlib import suppress
from datetime import UTC, datetime
from getpass import getuser
from pathlib import Path
from typing import Literal

from ocrlab import workspace
from ocrlab._util.files import Row
from ocrlab.inference.job import Job
from ocrlab.inference.store import Store

ReviewKind = Literal["review", "streak"]


def open_review(
    store: Store, kind: ReviewKind, name: str, job: Job, content: Row, ready: bool = True
) -> None:
    review = {
        "benchmark": job.benchmark,
        "model": job.model_name,
        "conditions": job.request.conditions,
        "workspace": workspace.identity(),
        "folder": str(Path.cwd()),
        "waiting": ready,
    }
    store.set_record(kind, name, review | content)


def shelve(store: Store, jobs: list[Job]) -> None:
    """Earlier smoke runs of these models and benchmarks must not be approved along with their successors."""
    runs = {(str(Path.cwd()), job.benchmark, job.model_name) for job in jobs}
    for name, review in waiting(store, "review").items():
        if (review["folder"], review["benchmark"], review["model"]) in runs:
            store.set_record("review", name, review | {"waiting": False})


def waiting(store: Store, kind: ReviewKind) -> dict[str, Row]:
    here = workspace.identity()
    return {name: it for name, it in store.records(kind).items() if it["waiting"] and it["workspace"] == here}


def approve(store: Store, kind: ReviewKind, reviews: dict[str, Row], how: str) -> None:
    approval = {"by": None, "at": datetime.now(UTC).isoformat(timespec="seconds"), "how": how}
    with suppress(KeyError, OSError):  # a container's user may have no name
        approval["by"] = getuser()
    with store.transaction():
        for name, review in reviews.items():
            store.set_record(kind, name, review | {"waiting": False, "approval": approval})


def is_approved(store: Store, kind: ReviewKind, name: str) -> bool:
    return "approval" in (store.record(kind, name) or {})


def last_approved(store: Store, job: Job) -> Row | None:
    """The latest for this model on this benchmark; else for the benchmark; else for the model."""
    approved = [review for review in reversed(store.records("review").values()) if "approval" in review]

    def likeness(review: Row) -> int:
        return 2 * int(review["benchmark"] == job.benchmark) + int(review["model"] == job.model_name)

    return max(filter(likeness, approved), key=likeness, default=None)
