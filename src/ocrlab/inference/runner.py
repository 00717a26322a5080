"""Asks for the answers that the store lacks. Only this thread writes the store."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ocrlab._util.hashing import hash_json
from ocrlab.backends.base import Outage, RecordedModel
from ocrlab.inference.hosts import on_nodes
from ocrlab.inference.job import Job
from ocrlab.inference.pool import Pool, thread_pool
from ocrlab.inference.progress import Progress, track
from ocrlab.inference.ray_pool import ray_pool
from ocrlab.inference.setups import setup_warnings
from ocrlab.inference.store import Answer, Store
from ocrlab.inference.watches import IdentityWatch, StreakWatch
from ocrlab.inference.worker import Outcome


def complete(job: Job, store: Store, end: str = "done") -> list[Answer]:
    """Every sample's answer, in order. The model is not touched if all are stored.

    `end` is the state that `ocrlab status` shows afterwards.
    """
    if job.pending(store):
        with _alone(job, store):
            if isinstance(job.model, RecordedModel):
                replies = (vars(reply) | {"latency": None} for reply in job.model.look_up(job.samples))
                store.add(zip(job.keys, replies, strict=True))
            elif pending := job.pending(store):
                open_pool = ray_pool if on_nodes(job.model) else thread_pool
                with (
                    track(job, store, len(pending), end) as progress,
                    open_pool(job.order, job.concurrency) as pool,
                ):
                    _ask(job, pending, pool, store, progress)
    return list(store.answers(job.keys))


@contextmanager
def _alone(job: Job, store: Store) -> Iterator[None]:
    """Two runs of one request take turns, so the second asks for nothing twice."""
    from filelock import Timeout

    lock = store.lock(job.request.signature)
    try:
        lock.acquire(timeout=0.5)
    except Timeout:
        print(f"{job.title}: waiting for another run that is asking the same.", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _ask(job: Job, pending: dict[str, str], pool: Pool, store: Store, progress: Progress) -> None:
    setups = _record_setups(job, pool, store, progress)
    identity = IdentityWatch(job.order, pool, store)
    streak = StreakWatch(job, list(pending.values()), store)
    requests = ((pending[name], image) for name, image in job.images(pending))
    outages: list[str] = []
    progress.start()
    try:
        for outcome in _outcomes(pool, requests, outages):
            if outcome.attempts:
                store.add_attempts((outcome.key, attempt) for attempt in outcome.attempts)
            if outcome.answer is None:
                outages.append(str(outcome.outage))
                streak.note_unanswered(outcome.key)
                continue
            failed = outcome.answer["error"] is not None
            if failed and outages:  # too close to the outage to blame the sample
                store.add_attempts([(outcome.key, outcome.answer)])
                streak.note_unanswered(outcome.key)
                continue
            store.add([(outcome.key, outcome.answer | {"setup": setups[outcome.setup]})])
            progress.advance(failed)
            identity.note(outcome.key)
            if failed and (stopped := streak.note(outcome.key, outcome.answer["error"])):
                outages.append(stopped)
    finally:
        identity.confirm()
    if outages:
        raise Outage(outages[0])


def _record_setups(job: Job, pool: Pool, store: Store, progress: Progress) -> list[str]:
    """Gives their names."""
    names = [hash_json(setup)[:12] for setup in pool.setups]
    for name, setup in zip(names, pool.setups, strict=True):
        store.set_record("setup", name, setup)
    options = job.request.settings.get("options", {})
    for warning in dict.fromkeys(it for setup in pool.setups for it in setup_warnings(setup, options)):
        progress.say(warning.text())
    return names


def _outcomes(pool: Pool, requests: Iterable[tuple[str, bytes]], outages: list[str]) -> Iterator[Outcome]:
    """A slot is filled only once its last outcome has been dealt with, so a kill loses at most `slots`."""
    in_flight = 0
    for request in requests:
        if in_flight == pool.slots:
            yield pool.next_outcome()
            in_flight -= 1
        if outages:
            break
        pool.submit(*request)
        in_flight += 1
    for _ in range(in_flight):
        if outages:
            pool.stop()
        yield pool.next_outcome()
