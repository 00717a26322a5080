"""Loads a model and asks it: the warm-up, attempts, back-off, and whether a failure is the sample's own."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from queue import SimpleQueue
from threading import Condition, Event, Lock, Thread
from traceback import clear_frames
from typing import Protocol

from tenacity import RetryCallState, Retrying, retry_if_exception

from ocrlab.backends.base import (
    WARM_UP_TOKENS,
    Busy,
    Failure,
    Loaded,
    Outage,
    Placement,
    RateLimited,
    Reader,
    Reply,
)
from ocrlab.inference.job import QUESTION, Job, Query, change_of
from ocrlab.inference.manifest import describe_setup
from ocrlab.records import Answer, Identity, Setup

# A server that says when to come back is working, so it gets more patience.
_INVITED_ATTEMPTS, _LONGEST_INVITED_WAIT = 8, 600
_RATE_LIMIT_WAITS = (5, 10, 20, 40, 60)  # if it does not say when; the last is repeated
_LONGEST_THINKING = 2048  # a token limit above this is not tried out on the warm-up image
_WARM_UP_TEXT = "Warm up 123"
_WARM_UP_QUESTION = "What is written in the image?"


@dataclass
class Outcome:
    """Says how the request for one image ended."""

    key: str
    answer: Answer | None = None  # None after an outage
    attempts: list[Answer] = field(default_factory=list)  # the earlier, failed ones
    outage: str | None = None
    machine: int = 0  # which of its pool's machines asked


class Unfit(Outage):
    """A model must not be asked. The arguments are all its problems."""

    def __str__(self) -> str:
        return " ".join(self.args)


class ReadWriteLock:
    """Requests share this lock. A last attempt holds it alone, so no other request can cause its failure."""

    def __init__(self) -> None:
        self._writer = Lock()
        self._reader_left = Condition()
        self._readers = 0

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._writer:
            with self._reader_left:
                self._reader_left.wait_for(lambda: not self._readers)
            yield

    @contextmanager
    def shared(self) -> Iterator[None]:
        with self._writer, self._reader_left:
            self._readers += 1
        try:
            yield
        finally:
            with self._reader_left:
                self._readers -= 1
                self._reader_left.notify()


@dataclass
class _Tries:
    """Counts one request's attempts. Being told to wait does not use up those that its faults get."""

    faults: int = 0
    invitations: int = 0
    invited_wait: float | None = None  # in seconds, if the last attempt was told to come back

    def count(self, error: Exception) -> None:
        self.invited_wait = error.retry_after if isinstance(error, Busy) else None
        if self.invited_wait is None and isinstance(error, RateLimited):
            self.invited_wait = _RATE_LIMIT_WAITS[min(self.invitations, len(_RATE_LIMIT_WAITS) - 1)]
        if self.invited_wait is None:
            self.faults += 1
        else:
            self.invitations += 1


class Worker:
    """Asks one loaded model. It touches no store, so it may live in any thread or on any machine."""

    def __init__(self, loaded: Loaded, back_off: tuple[float, ...]) -> None:
        self._loaded, self._back_off = loaded, back_off
        self._stopping = Event()
        self._quiet_until = 0.0
        self._lock = ReadWriteLock()
        self._retrying = Retrying(
            retry=retry_if_exception(_may_pass),
            stop=self._gives_up,
            wait=self._wait,
            sleep=self._sleep,
            reraise=True,
        )
        self.first_warm_up = self._warm_up("it fails on a plain warm-up image")
        self._refuse_mere_thinking()

    def ask(self, key: str, query: Query) -> Outcome:
        attempts: list[Answer] = []
        try:
            try:
                answer = self._with_retries(self._reader(query.prompt), query.image, attempts)
            except Failure as failure:
                clear_frames(failure.__traceback__)  # they hold the image, in a cycle with the error
                self.check()  # a failure is the sample's own only if the model still reads an easy image
                answer = attempts.pop()
        except Outage as error:
            return Outcome(key, None, attempts, str(error))
        return Outcome(key, answer, attempts)

    def check(self) -> Answer:
        """Repeats the warm-up. Raises `Outage` if that fails, or if the model no longer reads the image."""
        for _ in range(2):  # a model that samples may miss once
            answer = self._warm_up("it now fails even on the warm-up image")
            if reads_warm_up(answer) or not reads_warm_up(self.first_warm_up):
                return answer
        raise Outage(f"it read the warm-up image at the start, and now answers {answer.text[:80]!r} to it.")

    def stop(self) -> None:
        """Sends no further request. Those in flight go on."""
        self._stopping.set()

    def _reader(self, prompt: str | None) -> Reader:
        if prompt is None:
            return self._loaded.read
        if not (read := self._loaded.read_with_prompt):
            raise Outage("its backend can't give each sample a prompt of its own.")
        return lambda image: read(image, prompt)

    def _warm_up(self, complaint: str, read: Reader | None = None) -> Answer:
        try:
            answer = self._with_retries(read or self._loaded.read_briefly, warm_up_image(), [])
        except Failure as error:
            raise Outage(f"{complaint}: {error}") from error
        if answer.error is not None:
            raise Outage(f"{complaint}: {answer.error}")
        return answer

    def _refuse_mere_thinking(self) -> None:
        """Stops a model that was not asked to think, and yet has no text left for its answer."""
        answer, limit, advice = self.first_warm_up, self._loaded.token_limit, self._loaded.against_thinking
        if not advice or not answer.only_thinking:
            return
        if answer.truncated and (
            limit is None or limit > WARM_UP_TOKENS
        ):  # samples get more room than it had
            if limit is None or limit > _LONGEST_THINKING:
                return
            answer = self._warm_up("it fails on a plain warm-up image", self._loaded.read)
        if answer.only_thinking:
            more = ", or raise `num_predict`" if answer.truncated else ""
            raise Unfit(
                f"its whole reply to the warm-up image is thinking, so it would score 0. {advice}{more}."
            )

    def _with_retries(self, read: Reader, image: bytes, failed: list[Answer]) -> Answer:
        return self._retrying(self._attempt, read, image, failed, tries=_Tries())

    def _attempt(self, read: Reader, image: bytes, failed: list[Answer], tries: _Tries) -> Answer:
        if (quiet := self._quiet_until - time.monotonic()) > 0:
            self._sleep(quiet)
        # A wait in the server's queue, or a crash on a neighbour's image, must not count against this one.
        is_last = tries.faults >= len(self._back_off)
        with self._lock.exclusive() if is_last else self._lock.shared():
            if self._stopping.is_set():
                raise Outage("the run has stopped")
            started, start = time.time(), time.perf_counter()
            try:
                return answer_of(read(image), started, time.perf_counter() - start)
            except (Failure, Outage) as error:
                failed.append(answer_of(Reply(error=str(error)), started, time.perf_counter() - start))
                tries.count(error)
                raise

    def _gives_up(self, state: RetryCallState) -> bool:
        tries: _Tries = state.kwargs["tries"]
        if tries.invited_wait is not None:
            return tries.invitations >= _INVITED_ATTEMPTS or tries.invited_wait > _LONGEST_INVITED_WAIT
        return tries.faults > len(self._back_off)

    def _wait(self, state: RetryCallState) -> float:
        tries: _Tries = state.kwargs["tries"]
        if (invited := tries.invited_wait) is None:
            return self._back_off[min(tries.faults, len(self._back_off)) - 1]
        if invited <= _LONGEST_INVITED_WAIT:  # the other threads keep quiet too
            self._quiet_until = max(self._quiet_until, time.monotonic() + invited)
        return invited

    def _sleep(self, seconds: float) -> None:
        self._stopping.wait(seconds)


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, Busy) or (isinstance(error, Failure) and error.worth_retrying)


def answer_of(reply: Reply, started: float | None = None, latency: float | None = None) -> Answer:
    return Answer(
        text=reply.text,
        truncated=reply.truncated,
        flags=reply.flags,
        error=reply.error,
        prompt_tokens=reply.prompt_tokens,
        output_tokens=reply.output_tokens,
        raw=reply.raw,
        latency=None if latency is None else round(latency, 6),
        time=None if started is None else round(started, 6),
    )


@cache
def warm_up_image() -> bytes:
    """Draws an image that is in no data set, since a server answers one that it has just seen much faster."""
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (256, 64), "white")
    ImageDraw.Draw(image).text((16, 12), _WARM_UP_TEXT, fill="black", font_size=32)
    image.save(buffer := BytesIO(), "PNG")
    return buffer.getvalue()


def reads_warm_up(answer: Answer) -> bool:
    """Tells whether an answer holds the warm-up image's word or its number."""
    return "warm" in answer.text.lower() or "123" in answer.text


@contextmanager
def load(job: Job) -> Iterator[tuple[Worker, Placement]]:
    """Checks, loads and warms up the job's model. Raises `Outage` if it is not fit to be asked."""
    check_unloaded(job)
    settings = job.request.settings
    if job.question and settings.get("prompt"):  # only the warm-up is sent this prompt
        settings = settings | {"prompt": settings["prompt"].replace(QUESTION, _WARM_UP_QUESTION)}
    with job.live_model.load(settings, job.request.identity, job.timeout) as loaded:
        worker = Worker(loaded, job.back_off)
        try:
            placement = loaded.placement()
            if job.require_gpu and (problems := _gpu_problems(placement)):
                raise Unfit(*problems)
            yield worker, placement
        finally:
            worker.stop()


def check_unloaded(job: Job) -> None:
    """Raises `Outage` for the problems that show without loading the model."""
    identity = job.request.identity
    if change := change_of(identity, job.live_model.identify()):
        raise Outage(
            f"answers are missing, and {change}. "
            "`dvc repro`, without `run.offline` or OCRLAB_OFFLINE, asks the new one for all."
        )
    if problems := job.live_model.problems(identity):
        raise Unfit(*problems)


def _gpu_problems(placement: Placement) -> list[str]:
    """Lists what breaks `require_gpu`. If the server does not tell, a notice in the manifest says so."""
    if not placement.reports_gpu:
        return []
    problems = []
    if placement.gpu_share != 1:
        share = (
            f"{int(placement.gpu_share * 100)}%" if placement.gpu_share is not None else "an unknown share"
        )
        problems.append(
            f"{share} of it is on the GPU, and the benchmark has `require_gpu`. "
            "Free the GPU or lower `num_ctx`, or set `require_gpu: false`."
        )
    problems += [
        f"{other} is loaded too, and the benchmark has `require_gpu`. "
        f"Wait for it, or run `{placement.unload_command} {other}`."
        for other in placement.other_models
    ]
    return problems


class Pool(Protocol):
    """Runs requests on one or more machines, which are known by their place in `setups`."""

    slots: int  # how many requests may be in flight
    setups: list[Setup]
    first_warm_ups: list[Answer]

    def submit(self, key: str, query: Query) -> None: ...

    def next_outcome(self) -> Outcome:
        """Waits for any submitted request."""

    def check(self, machine: int) -> Answer:
        """Calls `Worker.check` on that machine."""

    def ask(self, machine: int, key: str, query: Query) -> Outcome:
        """Calls `Worker.ask` on that machine, ahead of the requests that wait."""

    def identities(self) -> list[Identity]:
        """Returns the model's present identity on each machine."""

    def stop(self) -> None:
        """Allows no further attempts. Each submitted request still gets its outcome."""


class _Threads:
    """Runs requests in daemon threads, since an executor's would keep Ctrl-C waiting for the slowest."""

    def __init__(self, job: Job, worker: Worker, setup: Setup) -> None:
        self.slots, self.setups, self.first_warm_ups = job.concurrency, [setup], [worker.first_warm_up]
        self._job, self._worker = job, worker
        self._requests: SimpleQueue[tuple[str, Query] | None] = SimpleQueue()
        self._outcomes: SimpleQueue[Outcome | Exception] = SimpleQueue()
        # One request at a time needs no thread, and handing it over would cost a third more.
        self._threads = self.slots if self.slots > 1 else 0
        for _ in range(self._threads):
            Thread(target=self._serve, daemon=True).start()

    def submit(self, key: str, query: Query) -> None:
        self._requests.put((key, query))

    def next_outcome(self) -> Outcome:
        if not self._threads and (request := self._requests.get()):
            return self._worker.ask(*request)
        if isinstance(outcome := self._outcomes.get(), Exception):
            raise outcome
        return outcome

    def check(self, machine: int) -> Answer:
        return self._worker.check()

    def ask(self, machine: int, key: str, query: Query) -> Outcome:
        return self._worker.ask(key, query)

    def identities(self) -> list[Identity]:
        return [self._job.model.identify()]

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
def thread_pool(job: Job) -> Iterator[Pool]:
    """Loads the model, and gives the pool of this machine."""
    with load(job) as (worker, placement):
        threads = _Threads(job, worker, describe_setup(placement, job.concurrency))
        try:
            yield threads
        finally:
            threads.close()
