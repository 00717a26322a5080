"""Maps a function over many inputs, on this machine's cores or on a Ray cluster's."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from typing import TypeVar

from ocrlab._util import cluster

In = TypeVar("In")
Out = TypeVar("Out")

_JOBS_PER_TASK = 4
_JOBS_PER_WORKER = 8  # fewer jobs than this are done before another process has started
_JOBS_PER_RAY_TASK, _RAY_TASKS_PER_CORE = 16, 4


def map_pages(function: Callable[[In], Out], jobs: Sequence[In]) -> Iterator[Out]:
    """Yield the results in order. `function` is a module's function, and jobs and results can be pickled."""
    if cluster.address() and len(jobs) > _JOBS_PER_RAY_TASK:
        return _on_cluster(function, jobs, _JOBS_PER_RAY_TASK)
    return _in_processes(function, jobs)


def map_batches(function: Callable[[In], Out], jobs: Sequence[In]) -> Iterator[Out]:
    """Do as `map_pages` does, for a function that uses all of a machine's cores by itself."""
    return _on_cluster(function, jobs, 1) if cluster.address() and len(jobs) > 1 else map(function, jobs)


def _on_cluster(function: Callable[[In], Out], jobs: Sequence[In], per_task: int) -> Iterator[Out]:
    ray = cluster.connect()
    # Ray tries a task again, on any node, if its process or its node dies.
    task = cluster.task(lambda some: list(map(function, some))).options(scheduling_strategy="SPREAD")
    waiting = (task.remote(jobs[start : start + per_task]) for start in range(0, len(jobs), per_task))
    running = deque(islice(waiting, _cluster_cores() * _RAY_TASKS_PER_CORE))
    try:
        while running:
            while not ray.wait([running[0]], timeout=1)[0]:
                _cluster_cores()
            running.extend(islice(waiting, 1))
            yield from cluster.result(running.popleft())
    finally:
        for left in running:
            ray.cancel(left)


def _cluster_cores() -> int:
    """Count the cluster's cores. Having none is an error, since Ray would wait for ever."""
    if cores := int(cluster.connect().cluster_resources().get("CPU", 0)):
        return cores
    raise cluster.ClusterError(f"no living node of the Ray cluster at {cluster.address()} offers a core.")


def _in_processes(function: Callable[[In], Out], jobs: Sequence[In]) -> Iterator[Out]:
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
    """Make a worker end with its parent, and ignore Ctrl-C, of which it would die and hang the pool."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
