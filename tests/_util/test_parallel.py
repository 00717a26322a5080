"""Stopping a run leaves no worker behind."""

import os
import signal
import subprocess
import sys

import pytest

PROGRAM = """
import os, signal, time
from ocrlab._util.parallel import map_pages
signal.signal(signal.SIGINT, signal.default_int_handler)
os.sched_getaffinity = lambda pid: {0, 1}
try:
    for _ in map_pages(time.sleep, [0.02] * 20_000):
        print(flush=True)
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)])
def test_workers_end_with_the_run(send, number):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", PROGRAM], start_new_session=True, **pipes) as run:
        assert run.stdout.readline() == b"\n"
        send(run.pid, number)
        try:
            # The pipes close only when every worker has gone.
            assert run.communicate(timeout=60)[1] == b""
        except subprocess.TimeoutExpired:
            os.killpg(run.pid, signal.SIGKILL)
            raise
