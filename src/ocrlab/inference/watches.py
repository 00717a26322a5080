"""Outages that no single reply shows. Answers that they put in doubt are withdrawn, and asked for again."""

from contextlib import suppress
from itertools import count, takewhile
from time import monotonic

from ocrlab.backends.base import Outage
from ocrlab.inference import reviews
from ocrlab.inference.export import RETRIED
from ocrlab.inference.job import Job
from ocrlab.inference.pool import Pool
from ocrlab.inference.preflight import Order, change_of
from ocrlab.inference.store import Store

STREAK = 5


class IdentityWatch:
    """Replies carry no digest, so the server is asked for it from time to time, and at the end."""

    def __init__(self, order: Order, pool: Pool, store: Store) -> None:
        self._order, self._pool, self._store = order, pool, store
        self._unconfirmed: list[str] = []
        self._checked_at = monotonic()

    def note(self, key: str) -> None:
        self._unconfirmed.append(key)
        if monotonic() - self._checked_at >= self._order.model.recheck_seconds:
            self.confirm()

    def confirm(self) -> None:
        if not self._unconfirmed:
            return
        change = None
        with suppress(Outage):  # the requests themselves will tell if the server is gone
            changes = [change_of(self._order.request.identity, live) for live in self._pool.identities()]
            change = next(filter(None, changes), None)
            if change:
                self._store.withdraw(self._unconfirmed, change)
            self._unconfirmed = []
        self._checked_at = monotonic()
        if change:
            raise Outage(f"{change} in mid-run. The answers since the last check are set aside.")


class StreakWatch:
    """Neighbours are taken in the order of asking: slow failures end together, wherever they began."""

    def __init__(self, job: Job, asked: list[str], store: Store) -> None:
        self._job, self._store = job, store
        self._length = min(STREAK, len(set(job.keys)))
        # Samples that `ocrlab retry` reopened come one after another, and may well fail again.
        retried = {
            key
            for key, attempts in store.attempts(asked).items()
            if any(attempt.get("withdrawn") == RETRIED for attempt in attempts)
        }
        accepted = reviews.is_approved(store, "streak", job.request.signature)
        self._places = {key: place for place, key in enumerate(asked) if not accepted and key not in retried}
        self._failed: dict[int, str] = {}
        self._found = False

    def note(self, key: str, error: str) -> str | None:
        """Takes a stored failure, and says why the run must stop if it completes a streak."""
        if not (length := self._join(key)):
            return None
        self._found = True
        said = f"{length} samples in a row failed, the last with: {error}"
        reviews.open_review(self._store, "streak", self._job.request.signature, self._job, {"said": said})
        return (
            f"{said}\nIf the samples are at fault, `ocrlab approve --failures` lets them be scored as wrong."
        )

    def note_unanswered(self, key: str) -> None:
        """A request that was in flight when a streak was found may link it to further failures."""
        if self._found:
            self._join(key)

    def _join(self, key: str) -> int:
        """Withdraws the streak that this sample is in, and gives its length; 0 if there is none."""
        if (place := self._places.get(key)) is None:
            return 0
        self._failed[place] = key
        around = (takewhile(self._failed.__contains__, count(*way)) for way in ((place, -1), (place + 1, 1)))
        streak = [self._failed[neighbour] for side in around for neighbour in side]
        if len(streak) < self._length:
            return 0
        self._store.withdraw(streak, "a streak of failures")
        return len(streak)
