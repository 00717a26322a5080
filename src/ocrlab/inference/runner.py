"""Asks for the answers that the store lacks. Only this thread writes the store."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

from ocrlab import workspace
from ocrlab._util.hashing import hash_json
from ocrlab.backends.base import Outage, RecordedModel
from ocrlab.inference.job import Job, Query, on_nodes
from ocrlab.inference.manifest import setup_warnings
from ocrlab.inference.outages import FailureWatch, IdentityWatch, StreakWatch
from ocrlab.inference.ray import ray_pool
from ocrlab.inference.status import Tracker, track
from ocrlab.inference.store import Store, UnexportedRun
from ocrlab.inference.worker import Outcome, Pool, answer_of, thread_pool
from ocrlab.records import Answer


def complete(job: Job, store: Store, end: str = "done") -> list[Answer]:
    """Returns every sample's answer, in order. The model is not touched if all are stored.

    `end` is the state that `ocrlab status` shows afterwards.
    """
    if job.pending(store) or store.any_unchecked(job.request.signature, job.keys):
        with _request_lock(job, store):
            store.withdraw_unchecked(job.request.signature)
            if isinstance(job.model, RecordedModel):
                replies = job.model.look_up(job.samples, job.label_format)
                store.add(zip(job.keys, map(answer_of, replies), strict=True))
            elif pending := job.pending(store):
                open_pool = ray_pool if on_nodes(job.model) else thread_pool
                with track(job, store, len(pending), end) as tracker, open_pool(job) as pool:
                    _ask(job, pending, pool, store, tracker)
    return store.answers(job.keys)


def complete_unexported(job: Job, store: Store) -> list[Answer]:
    """Completes a job that has no export, tells of its failures, and lets `ocrlab retry` find it."""
    answers = complete(job, store)
    store.unexported.set(job.signature, UnexportedRun(workspace.identity(), job.title, job.keys))
    if failed := len(store.failed(job.keys)):
        print(
            f"{job.title}: {failed:,} failed, and count as empty. `ocrlab retry` has them asked again.",
            file=sys.stderr,
        )
    return answers


@contextmanager
def _request_lock(job: Job, store: Store) -> Iterator[None]:
    """Makes two runs of one request take turns, so the second asks for nothing twice."""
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


def _ask(job: Job, pending: dict[str, str], pool: Pool, store: Store, tracker: Tracker) -> None:
    setups = _record_setups(job, pool, store, tracker)
    identity, streaks = IdentityWatch(job, pool, store), StreakWatch(job, pool, store)
    failures = FailureWatch(job, list(pending.values()), store)
    requests = ((pending[name], query) for name, query in job.queries(pending))
    outages: list[str] = []
    tracker.start()
    try:
        for outcome in _outcomes(pool, requests, outages):
            key, answer = outcome.key, outcome.answer
            if outcome.attempts:
                store.add_attempts((key, attempt) for attempt in outcome.attempts)
            if answer is None:
                outages.append(str(outcome.outage))
                failures.note_unanswered(key)
                continue
            if answer.error is not None and outages:  # too close to the outage to blame the sample
                store.add_attempts([(key, answer)])
                failures.note_unanswered(key)
                continue
            answer.setup = setups[outcome.machine]
            with store.transaction():
                store.add([(key, answer)])
                streaks.note(outcome.machine, key, answer)
            tracker.advance(failed=answer.error is not None)
            identity.note(key)
            if answer.error is not None and (stopped := failures.note(key, answer.error)):
                outages.append(stopped)
            if not outages and (stopped := streaks.check_long()):
                outages.append(stopped)
        if not outages and (stopped := streaks.check_all()):
            outages.append(stopped)
        store.withdraw_unchecked(job.request.signature)
    finally:
        identity.confirm()
    if outages:
        raise Outage(outages[0])


def _record_setups(job: Job, pool: Pool, store: Store, tracker: Tracker) -> list[str]:
    """Stores each machine's setup, tells where a server did not do as asked, and returns their names."""
    names = [hash_json(asdict(setup))[:12] for setup in pool.setups]
    for name, setup in zip(names, pool.setups, strict=True):
        store.setups.set(name, setup)
    for warning in dict.fromkeys(it for setup in pool.setups for it in setup_warnings(job, setup)):
        tracker.say(warning.text())
    return names


def _outcomes(pool: Pool, requests: Iterable[tuple[str, Query]], outages: list[str]) -> Iterator[Outcome]:
    """Yields the outcomes. A slot is filled only once its last one is stored, so a kill loses few."""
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
