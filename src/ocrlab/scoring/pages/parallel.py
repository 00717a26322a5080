"""The one place where pages are spread over cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_JOBS_PER_TASK = 4
_JOBS_PER_WORKER = 8  # fewer are done before another process has started


def map_pages(function: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    """`map`, in order. `function` is a module's function, and jobs and results can be pickled."""
    on_linux = sys.platform == "linux"
    cores = len(os.sched_getaffinity(0)) if on_linux else os.cpu_count() or 1
    if (workers := min(cores, len(jobs) // _JOBS_PER_WORKER)) < 2:
        yield from map(function, jobs)
        return
    # A forked worker has the libraries loaded already, and loading them costs more than 30 pages.
    context = multiprocessing.get_context("fork" if on_linux else "spawn")
    pool = ProcessPoolExecutor(workers, context, _follow_parent)
    try:
        yield from pool.map(function, jobs, chunksize=_JOBS_PER_TASK)
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """On Ctrl-C the parent cancels the work; a worker that died of it would leave the pool hanging."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
