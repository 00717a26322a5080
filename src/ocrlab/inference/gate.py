"""What must hold before any long work: preflight, and a person's approval of a smoke run."""

import sys
from collections import Counter
from collections.abc import Sequence

import click

from ocrlab.backends.base import LiveModel, RecordedModel
from ocrlab.errors import UserError, refuse
from ocrlab.inference import reviews
from ocrlab.inference.hosts import find_problems
from ocrlab.inference.identities import offline_hint
from ocrlab.inference.job import Job
from ocrlab.inference.runner import complete
from ocrlab.inference.smoke import describe_review, run_smoke
from ocrlab.inference.store import Store


def clear(
    jobs: Sequence[Job], store: Store, approve_above: int | None, known_problems: Sequence[str] = ()
) -> None:
    """Return if all the jobs may run; else raise one error that says why not."""
    _preflight([job for job in jobs if job.pending(store)], store, known_problems)
    require_approval(jobs, store, approve_above)


def require_approval(jobs: Sequence[Job], store: Store, approve_above: int | None) -> None:
    served = [job for job in jobs if job.model.needs_approval]
    gated = [] if approve_above is None else _unapproved(served, store, approve_above)
    reviews.shelve(store, served)
    if not gated:
        return
    for job, new_requests in gated:
        run_smoke(job, store, new_requests)
    waiting = {job.signature: store.record("review", job.signature) for job, _ in gated}
    hints = dict.fromkeys(filter(None, (offline_hint(job, store) for job, _ in gated)))
    print(*map(describe_review, waiting.values()), *hints, sep="\n", flush=True)
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() and click.confirm("Start the full run?"):
        reviews.approve(store, "review", waiting, "at the gate")
        return
    raise UserError(
        f"{sum(count for _, count in gated):,} new requests need approval (run.approve_above is "
        f"{approve_above:,}). Read the smoke run with `ocrlab approve`, then run the same command again."
    )


def _preflight(jobs: list[Job], store: Store, known_problems: Sequence[str]) -> None:
    orders = [job.order for job in jobs if isinstance(job.model, LiveModel)]
    # A lone model is about to be loaded anyway, and nothing runs before it.
    problems = find_problems(orders, load=len(orders) > 1)
    for job in jobs:
        if isinstance(job.model, RecordedModel):
            try:
                complete(job, store)
            except UserError as error:
                problems.append(f"{job.title}: {error}")
    refuse("preflight", [*problems, *known_problems])


def _unapproved(jobs: list[Job], store: Store, approve_above: int) -> list[tuple[Job, int]]:
    """The jobs that need approval, with their new requests. The limit is on each model's sum."""
    found = []
    totals: Counter[str] = Counter()
    for job in {job.signature: job for job in jobs}.values():
        review = store.record("review", job.signature) or {}
        pending = len(job.pending(store))
        # A job that has since been run under a higher limit has nothing left to approve.
        finished = not pending and review.get("left", 0) > 0
        count = max(pending, review.get("new_requests", 0))
        if count and not finished and "approval" not in review:
            found.append((job, count))
            totals[job.model_name] += count
    return [(job, count) for job, count in found if totals[job.model_name] > approve_above]
