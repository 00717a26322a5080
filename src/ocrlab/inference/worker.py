"""Asks one loaded model for one image: attempts, back-off, and whether a failure is the sample's own."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from threading import Event

from tenacity import RetryCallState, Retrying, retry_if_exception

from ocrlab.backends.base import Busy, Failure, Loaded, Outage, Reader, Reply
from ocrlab.inference.store import Answer
from ocrlab.inference.turns import Turns

# The OCF study's waits between its three attempts: for crops, and for pages, which may take half an hour.
BACK_OFF, LONG_BACK_OFF = (2.0, 5.0), (5.0, 20.0)
_LONG_TIMEOUT = 1800
# A server that says when to come back is working, so it gets more patience.
_INVITED_ATTEMPTS, _LONGEST_INVITED_WAIT = 8, 600


@dataclass
class Outcome:
    key: str
    answer: Answer | None = None  # None after an outage
    attempts: list[Answer] = field(default_factory=list)  # the earlier, failed ones
    outage: str | None = None
    setup: int = 0  # which of its pool's setups it was made with


class Worker:
    """Touches no store, so it may live in any thread or on any machine."""

    def __init__(self, loaded: Loaded, timeout: float) -> None:
        self._loaded = loaded
        self._back_off = LONG_BACK_OFF if timeout >= _LONG_TIMEOUT else BACK_OFF
        self._stopping = Event()
        self._quiet_until = 0.0
        self._turns = Turns()
        self._retrying = Retrying(
            retry=retry_if_exception(_may_pass),
            stop=self._gives_up,
            wait=self._wait,
            sleep=self._sleep,
            reraise=True,
        )

    def warm_up(self) -> None:
        self._read_easy_image("it fails on a plain warm-up image")

    def ask(self, key: str, image: bytes) -> Outcome:
        attempts: list[Answer] = []
        try:
            try:
                return Outcome(key, self._with_retries(self._loaded.read, image, attempts), attempts)
            except Failure:
                # A failure is the sample's own only if the model still reads an easy image.
                self._read_easy_image("it now fails even on the warm-up image")
                return Outcome(key, attempts[-1], attempts[:-1])
        except Outage as error:
            return Outcome(key, None, attempts, str(error))

    def stop(self) -> None:
        """No further request is sent; those in flight go on."""
        self._stopping.set()

    def _read_easy_image(self, complaint: str) -> None:
        try:
            self._with_retries(self._loaded.read_briefly, warm_up_image(), [])
        except Failure as error:
            raise Outage(f"{complaint}: {error}") from error

    def _with_retries(self, read: Reader, image: bytes, failed: list[Answer]) -> Answer:
        return self._retrying(self._attempt, read, image, failed)

    def _attempt(self, read: Reader, image: bytes, failed: list[Answer]) -> Answer:
        if (quiet := self._quiet_until - time.monotonic()) > 0:
            self._sleep(quiet)
        # A wait in the server's queue, or a crash on a neighbour's image, must not count against this one.
        is_last = len(failed) >= len(self._back_off)
        with self._turns.alone() if is_last else self._turns.shared():
            if self._stopping.is_set():
                raise Outage("the run has stopped")
            answer = _stopwatch()
            try:
                return answer(read(image))
            except (Failure, Outage) as error:
                failed.append(answer(Reply(error=str(error))))
                raise

    def _gives_up(self, state: RetryCallState) -> bool:
        if (invited := _retry_after(state)) is not None:
            return state.attempt_number >= _INVITED_ATTEMPTS or invited > _LONGEST_INVITED_WAIT
        return state.attempt_number > len(self._back_off)

    def _wait(self, state: RetryCallState) -> float:
        if (invited := _retry_after(state)) is None:
            return self._back_off[min(state.attempt_number, len(self._back_off)) - 1]
        if invited <= _LONGEST_INVITED_WAIT:  # the other threads keep quiet too
            self._quiet_until = max(self._quiet_until, time.monotonic() + invited)
        return invited

    def _sleep(self, seconds: float) -> None:
        self._stopping.wait(seconds)


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, Busy) or (isinstance(error, Failure) and error.worth_retrying)


def _retry_after(state: RetryCallState) -> float | None:
    error = state.outcome.exception() if state.outcome else None
    return error.retry_after if isinstance(error, Busy) else None


def _stopwatch() -> Callable[[Reply], Answer]:
    started, start = round(time.time(), 6), time.perf_counter()
    return lambda reply: vars(reply) | {"latency": round(time.perf_counter() - start, 6), "time": started}


@cache
def warm_up_image() -> bytes:
    """Drawn here, so it is in no data set: a server answers an image that it has just seen much faster."""
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (256, 64), "white")
    ImageDraw.Draw(image).text((16, 12), "Warm up 123", fill="black", font_size=32)
    image.save(buffer := BytesIO(), "PNG")
    return buffer.getvalue()
