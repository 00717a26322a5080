"""Where requests run. `thread_pool` is the `Pool` of this machine; `ray_pool` is that of a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Thread
from typing import Protocol

from ocrlab._util.files import Row
from ocrlab.inference.preflight import Order, ready
from ocrlab.inference.setups import describe_setup
from ocrlab.inference.worker import Outcome, Worker
from ocrlab.records import Identity


class Pool(Protocol):
    slots: int  # how many requests may be in flight
    setups: list[Row]  # what the answers are made with, for each machine that asks

    def submit(self, key: str, image: bytes) -> None: ...

    def next_outcome(self) -> Outcome:
        """Waits for any submitted request."""

    def identities(self) -> list[Identity]:
        """The model's, now, wherever it is asked."""

    def stop(self) -> None:
        """No further attempts. Each submitted request still gets its outcome."""


class _Threads:
    """Daemon threads, since an executor's would keep Ctrl-C waiting for the slowest request."""

    def __init__(self, order: Order, worker: Worker, slots: int, setup: Row) -> None:
        self.slots, self.setups = slots, [setup]
        self._order, self._worker = order, worker
        self._requests: SimpleQueue[tuple[str, bytes] | None] = SimpleQueue()
        self._outcomes: SimpleQueue[Outcome | Exception] = SimpleQueue()
        # One request at a time needs no thread, and handing it over would cost a third more.
        self._threads = slots if slots > 1 else 0
        for _ in range(self._threads):
            Thread(target=self._serve, daemon=True).start()

    def submit(self, key: str, image: bytes) -> None:
        self._requests.put((key, image))

    def next_outcome(self) -> Outcome:
        if not self._threads and (request := self._requests.get()):
            return self._worker.ask(*request)
        if isinstance(outcome := self._outcomes.get(), Exception):
            raise outcome
        return outcome

    def identities(self) -> list[Identity]:
        return [self._order.model.identify()]

    def stop(self) -> None:
        self._worker.stop()

    def close(self) -> None:
        for _ in range(self._threads):
            self._requests.put(None)

    def _serve(self) -> None:
        while request := self._requests.get():
            try:
                self._outcomes.put(self._worker.ask(*request))
            except Exception as error:
                self._outcomes.put(error)


@contextmanager
def thread_pool(order: Order, concurrency: int) -> Iterator[Pool]:
    with ready(order) as (worker, placement):
        threads = _Threads(order, worker, concurrency, describe_setup(placement, concurrency))
        try:
            yield threads
        finally:
            threads.close()
