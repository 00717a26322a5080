"""The two kinds of failure: the sample's own, and an outage."""

import time
from dataclasses import replace
from threading import Barrier, Event

import pytest
from click.testing import CliRunner
from support.jobs import in_turn, labels, make_job, only, openai, texts
from support.server import BLANK_LINES, HANG_UP, Response, Said

from ocrlab.backends.base import Outage
from ocrlab.backends.ollama import OllamaModel
from ocrlab.cli import ocrlab
from ocrlab.inference.runner import complete
from ocrlab.inference.store import open_store
from ocrlab.inference.worker import Worker
from ocrlab.tasks import get_task

REFUSED = Response(400, {"error": "Failed to load image"})
CRASH = Response(500, {"error": "model runner has unexpectedly stopped"})
BUSY = Response(503, {"error": "server busy"})


@pytest.fixture(params=["native", "v1"])
def job(request, server):
    return make_job(server) if request.param == "native" else make_job(server, entry=openai(server))


@pytest.mark.parametrize(
    ("response", "requests", "flags"),
    [
        (REFUSED, 1, ["failed"]),
        (Response(500, {"error": "SameBatch may not be specified within numKeep"}), 1, ["failed"]),
        (Said(None), 1, ["failed"]),
        (CRASH, 3, ["failed"]),
        (HANG_UP, 3, ["failed"]),
        (Response(200, b'{"response": "cut o'), 3, ["failed"]),
        (Response(200, b"<html>"), 3, ["failed"]),
        (Response(200, {"done": True, "response": 7, "choices": []}), 3, ["failed"]),
        (Said("0000", ending=None), 1, ["repeat_guard"]),
        (Response(500, {"error": "prediction aborted, token repeat limit reached"}), 1, ["repeat_guard"]),
        (Said("", "length", thinking="hm"), 1, ["thinking", "truncated"]),
    ],
)
def test_a_samples_own_failure_is_stored_and_not_asked_again(server, store, job, response, requests, flags):
    server.answer = only({"3"}, response)
    answers = complete(job, store)
    assert len(server.take()) == 7 + requests
    assert [answer.reply_flags for answer in answers] == [[]] * 3 + [flags] + [[]] * 4
    assert len(answers[3].attempts) == requests - 1
    assert complete(job, store) == answers and server.take() == []


def test_a_time_out_is_tried_three_times_and_stored(server, store):
    done = Event()
    server.answer = lambda label, body: (label == "1" and done.wait(30) and "late") or label
    answers = complete(make_job(server, 3, timeout=0.4), store)
    done.set()
    assert answers[1].error == "no answer within 0.4 s" and len(answers[1].attempts) == 2


def test_blank_lines_do_not_put_off_the_time_out(server, store):
    server.answer = in_turn("1", BLANK_LINES)
    answers = complete(make_job(server, 3, timeout=0.4), store)
    assert answers[1].attempts[0].error == "no answer within 0.4 s"


@pytest.mark.parametrize(("task", "back_off"), [("text", [2, 5]), ("pages", [5, 20])])
def test_a_passing_fault_is_retried_with_the_studys_back_off(server, store, waits, task, back_off):
    server.answer = in_turn("2", CRASH, BUSY)
    answers = complete(job := make_job(server, back_off=get_task(task).back_off), store)
    assert texts(answers) == labels(job) and waits == back_off
    assert [attempt.error.count("HTTP 50") for attempt in answers[2].attempts] == [1, 1]


def test_retry_after_is_honoured(server, store, waits, job):
    server.answer = in_turn("2", *[Response(429, {"error": "slow down"}, {"Retry-After": 17})] * 4)
    assert texts(complete(job, store)) == labels(job) and waits == [17] * 4


@pytest.mark.parametrize(
    ("response", "requests", "cause"),
    [
        (BUSY, 3, "busy or down"),
        (Response(429, {"error": "slow down"}, {"Retry-After": 86400}), 1, "limits our requests"),
        (Response(401, {"error": {"message": "Incorrect API key"}}), 1, "refused the API key"),
        (Response(429, {"error": {"code": "insufficient_quota"}}), 8, "no quota"),
        (Response(400, {"error": {"code": "Arrearage"}}), 1, "no quota"),
        (Response(404, {"error": "model 'vlm' not found"}), 1, "not found"),
    ],
)
def test_an_outage_stops_and_the_next_run_goes_on(server, store, job, response, requests, cause):
    server.answer = only(set("34567"), response)
    with pytest.raises(Outage, match=f"(?s){cause}.*3 of 8 answers are stored"):
        complete(job, store)
    assert len(server.take()) == 3 + requests and store.failed(job.keys) == []
    assert len(store.attempts(job.keys)[job.keys[3]]) == requests
    server.answer = only((), None)
    assert texts(complete(job, store)) == labels(job) and len(server.take()) == 5


def test_a_server_that_goes_away_is_an_outage(server, store, job):
    server.answer = lambda label, body: server.stop() if label == "3" else label
    with pytest.raises(Outage, match="nothing answers at"):
        complete(job, store)
    assert len(job.pending(store)) == 5 and store.failed(job.keys) == []


@pytest.mark.parametrize("response", [CRASH, Response(200, b"<html>Please log in")])
def test_a_failure_is_not_the_samples_if_the_warm_up_image_fails_too(server, store, response):
    job = make_job(server)
    server.intercept = lambda path, body: response if len(server.asked) >= 7 else None
    with pytest.raises(Outage, match="even on the warm-up image"):
        complete(job, store)
    assert len(job.pending(store)) == 1 and store.failed(job.keys) == []


def test_a_neighbours_crash_is_not_the_samples_failure(server, store):
    together = Barrier(2, timeout=30)
    crashing = []

    def answer(label, body):
        if len(server.asked) <= 4:
            together.wait()
            return CRASH
        if label == "0":
            crashing.append(label)
        time.sleep(0.1)
        crashed = bool(crashing)
        time.sleep(0.05)
        crashing.clear()
        return CRASH if crashed else label

    server.answer = answer
    answers = complete(make_job(server, 2, concurrency=2), store)
    assert [answer.reply_flags for answer in answers] == [["failed"], []]


def test_a_rate_limit_on_the_warm_up_image_is_waited_out(server, store):
    limits = [Response(429, {"error": "slow down"}, {"Retry-After": 1})]
    job, server.answer = make_job(server), only({"3"}, REFUSED)
    server.intercept = lambda path, body: (
        limits.pop() if len(server.asked) == 4 and limits and body and "images" in body else None
    )
    complete(job, store)
    assert store.failed(job.keys) == [job.keys[3]] and not limits


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_streak_of_failures_is_an_outage(server, store, concurrency):
    job = make_job(server, 60, concurrency=concurrency)
    server.answer = only(set(labels(job)[10:]), REFUSED)
    for _ in range(2):
        with pytest.raises(Outage, match="samples in a row failed"):
            complete(job, store)
        assert len(job.pending(store)) == 50 and store.failed(job.keys) == []


def test_a_streak_takes_in_failures_beyond_a_slow_request(server, store, monkeypatch):
    stopped, stop = Event(), Worker.stop
    monkeypatch.setattr(Worker, "stop", lambda worker: (stop(worker), stopped.set()))

    def answer(label, body):
        if label == "2":
            stopped.wait(30)
        return label if label == "0" else REFUSED

    server.answer = answer
    with pytest.raises(Outage, match="in a row"):
        complete(job := make_job(server, 20, concurrency=2), store)
    assert store.failed(job.keys) == []


def test_a_small_run_in_which_everything_fails_is_an_outage(server, store):
    server.answer = only({"0", "1"}, REFUSED)
    with pytest.raises(Outage, match="2 samples in a row"):
        complete(make_job(server, 2), store)


def test_scattered_failures_that_end_together_are_no_streak(server, store):
    together = Barrier(6, timeout=30)

    def answer(label, body):
        if int(label) % 2:
            return label
        together.wait()
        return REFUSED

    server.answer = answer
    complete(job := make_job(server, 12, concurrency=8), store)
    assert len(store.failed(job.keys)) == 6


def test_a_person_may_accept_a_streak(workspace, server):
    job = make_job(server)
    server.answer = only(set("123456"), REFUSED)
    with open_store() as store:
        with pytest.raises(Outage, match="ocrlab approve --failures"):
            complete(job, store)
        assert "Nothing is waiting" in CliRunner().invoke(ocrlab, ["approve", "--yes"]).output
        assert "Failed to load" in CliRunner().invoke(ocrlab, ["approve", "--failures", "--yes"]).output
        complete(job, store)
        assert len(store.failed(job.keys)) == 6


def test_the_repeat_guard_is_no_outage_while_the_model_reads(server, store, job):
    server.answer = lambda label, body: Said("....", ending=None)
    answers = complete(job, store)
    assert {(it.text, it.truncated, it.output_tokens) for it in answers} == {("....", None, None)}


def test_a_counted_answer_with_no_finish_reason_is_not_the_repeat_guard(server, store):
    choice = {"message": {"content": "read"}, "finish_reason": None}
    server.answer = lambda label, body: Response(
        200, {"choices": [choice], "usage": {"completion_tokens": 3}}
    )
    (answer,) = complete(make_job(server, 1, entry=openai(server)), store)
    assert (answer.reply_flags, answer.truncated, answer.output_tokens) == ([], None, 3)


@pytest.mark.parametrize(("recheck_seconds", "kept"), [(0, 4), (1000, 0)])
def test_answers_of_other_weights_never_stay(server, store, monkeypatch, recheck_seconds, kept):
    monkeypatch.setattr(OllamaModel, "recheck_seconds", recheck_seconds)
    job = make_job(server)

    def answer(label, body):
        if label == "4":
            server.digests["vlm:latest"] = "c" * 64
        return "new weights" if label >= "4" else label

    server.answer = answer
    with pytest.raises(Outage, match=r"digest changed from a+ to c+ in mid-run"):
        complete(job, store)
    assert len(job.pending(store)) == 8 - kept
    server.digests["vlm:latest"], server.answer = "a" * 64, only((), None)
    assert texts(complete(job, store)) == labels(job)


def test_concurrency_is_the_number_in_flight(server, store):
    together, counts = Barrier(4, timeout=30), []

    def answer(label, body):
        together.wait()
        with open_store(store.path) as own:
            counts.append(len(server.asked) - (len(job.keys) - len(job.pending(own))))
        return label

    server.answer = answer
    job = replace(make_job(server, 12), concurrency=4)
    assert texts(complete(job, store)) == labels(job) and max(counts) == 4
