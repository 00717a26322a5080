"""Real processes that are killed, interrupted, run side by side or run out of disk."""

import random
import signal
import subprocess
import sys
import time
from threading import Event

import pytest
from click.testing import CliRunner
from support.jobs import labels, make_job, texts

from ocrlab.cli import ocrlab
from ocrlab.errors import UserError
from ocrlab.inference.export import read_export
from ocrlab.inference.runner import complete
from ocrlab.inference.store import open_store
from ocrlab.workspace import raw_file

COUNT, IN_FLIGHT = 200, 4
LABELS = [str(number) for number in range(COUNT)]


@pytest.fixture
def start(workspace):
    """Starts `infer` on a planned run."""
    path = workspace.add_images("many", LABELS)
    workspace.set({"benchmarks.words.source.path": str(path), "run.concurrency": IN_FLIGHT})
    workspace.run_stages(until="smoke")
    started = []

    def start():
        command = [sys.executable, "-m", "ocrlab", "stage", "infer", "words", "vlm"]
        # A test run in the background hands down an ignored SIGINT.
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        signal.signal(signal.SIGINT, previous)
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def stored():
    with open_store() as store:
        assert store._db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return store._db.execute("SELECT count(*) FROM answers").fetchone()[0]


def exported():
    return texts(read_export(raw_file("words", "vlm"))[1])


def hold_after(server, count):
    """Events: the server has been asked for all it will answer, and a full flight more; let them go."""
    reached, go_on = Event(), Event()

    def answer(label, body):
        if int(label) >= count:
            if len(server.asked) == count + IN_FLIGHT:
                reached.set()
            go_on.wait(120)
        return label

    server.answer = answer
    return reached, go_on


def test_a_kill_loses_at_most_the_requests_in_flight(start, server):
    chance, lost = random.Random(3), 0
    for _ in range(4):
        goal, reached = len(server.asked) + chance.randint(1, 25), Event()

        def answer(label, body, goal=goal, reached=reached):
            if len(server.asked) >= goal:
                reached.set()
            time.sleep(chance.uniform(0, 0.01))
            return label

        server.answer = answer
        process = start()
        assert reached.wait(120)
        time.sleep(chance.uniform(0, 0.01))
        process.kill()
        process.wait()
        time.sleep(0.1)  # for requests that were still on their way
        assert len(server.asked) - stored() - lost <= IN_FLIGHT
        lost = len(server.asked) - stored()
    assert "killed" in CliRunner().invoke(ocrlab, ["status"]).output
    assert start().wait(120) == 0
    assert exported() == LABELS and len(server.asked) == COUNT + lost


def test_status_shows_a_run_and_ctrl_c_stops_it_cleanly(start, server):
    reached, go_on = hold_after(server, 50)
    process = start()
    assert reached.wait(120)
    assert CliRunner().invoke(ocrlab, ["status"]).output.splitlines()[2].split()[:5] == [
        "words",
        "vlm",
        "50/200",
        "0",
        "running",
    ]
    process.send_signal(signal.SIGINT)
    _, said = process.communicate(timeout=60)
    go_on.set()
    assert process.returncode != 0 and "50 of 200 answers are stored" in said and "Traceback" not in said
    assert server.loaded == {} and not raw_file("words", "vlm").exists()
    assert "interrupted" in CliRunner().invoke(ocrlab, ["status"]).output


def test_two_runs_on_one_store_ask_nothing_twice(start, server):
    reached, go_on = hold_after(server, 50)
    first = start()
    assert reached.wait(120)
    second = start()
    assert "waiting for another run" in second.stderr.readline()
    server.answer = lambda label, body: label
    with open_store() as store:  # and one with other conditions goes on meanwhile
        assert texts(complete(job := make_job(server, 20), store)) == labels(job)
    go_on.set()
    assert first.wait(120) == second.wait(120) == 0, first.stderr.read() + second.stderr.read()
    assert exported() == LABELS and len(server.asked) == stored() == COUNT + 20


def test_a_full_disk_stops_the_run_and_keeps_what_was_stored(server):
    job = make_job(server, COUNT)
    with pytest.raises(UserError, match="disk is full"), open_store() as store:
        store._db.execute("PRAGMA max_page_count = 15")
        complete(job, store)
    assert 0 < stored() < COUNT and len(server.asked) == stored() + 1
    with open_store() as store:
        assert texts(complete(job, store)) == labels(job)
    assert len(server.asked) == COUNT + 1


def test_a_newer_store_is_refused(store):
    store._db.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="newer ocrlab"), open_store():
        pass
