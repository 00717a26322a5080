"""A server that turns bad but still answers 200, against a model whose odd answers are its own."""

import random
import sys
from contextlib import suppress
from pathlib import Path
from threading import Event

import pytest
from click.testing import CliRunner
from support.jobs import labels, make_job, only, texts
from support.server import Said

from ocrlab.backends.base import Outage
from ocrlab.cli import ocrlab
from ocrlab.inference.runner import complete
from ocrlab.inference.store import Store

READS, SENTENCE = Said("Warm up 123"), Said("I see no image.")
BAD = pytest.mark.parametrize(
    "bad", [Said(""), SENTENCE, Said("GGGG", ending=None)], ids=["empty", "sentence", "guard"]
)


def turn_bad(server, after, bad):
    """Once it has read so many samples, the server gives `bad` for every image, the warm-up's too."""
    server.take()

    def answer(label, body):
        if len(server.asked) <= after:
            return label
        server.warm_up = bad
        return bad

    server.answer = answer


def mend(server, warm_up=READS):
    server.answer, server.warm_up = only((), None), warm_up
    server.take()


def warm_ups(server):
    return sum(bool(body and body.get("images")) for _, body, _ in server.log) - len(server.asked)


@BAD
@pytest.mark.parametrize("warm_up", [READS, Said("Wxm 7"), Said("")], ids=["strong", "weak", "blind to it"])
def test_a_server_that_turns_bad_is_an_outage_and_only_the_streak_is_asked_again(server, store, bad, warm_up):
    job, server.warm_up = make_job(server, 30), warm_up
    turn_bad(server, 3, bad)
    with pytest.raises(Outage, match=r"(?s)last 5 answers.*3 of 30 answers are stored"):
        complete(job, store)
    mend(server, warm_up)
    answers = complete(job, store)
    assert texts(answers) == labels(job) and len(server.asked) == 27
    assert texts(answers[3].attempts) == [bad.text]


@BAD
def test_a_short_streak_at_the_end_is_checked(server, store, bad):
    job = make_job(server)
    turn_bad(server, 6, bad)
    with pytest.raises(Outage, match="6 of 8"):
        complete(job, store)


@BAD
@pytest.mark.parametrize("left", [1, 12])
def test_a_resumed_run_does_not_take_a_bad_server_for_a_weak_model(server, store, bad, left):
    job = make_job(server, 3 + left)
    complete(job.only(job.samples[:3]), store)
    turn_bad(server, 0, bad)
    server.warm_up = bad
    with pytest.raises(Outage, match="no longer reads an image that it read"):
        complete(job, store)
    assert len(job.pending(store)) == left


@BAD
@pytest.mark.parametrize(("count", "asked"), [(3, 3), (100, 20)])
def test_a_server_that_is_bad_from_the_start_is_scored_only_on_a_persons_word(
    workspace, server, store, bad, count, asked
):
    job, server.warm_up = make_job(server, count), bad
    turn_bad(server, 0, bad)
    with pytest.raises(Outage, match="approve --failures"):
        complete(job, store)
    assert len(server.asked) == asked and len(job.pending(store)) == count
    CliRunner().invoke(ocrlab, ["approve", "--failures", "--yes"])
    assert texts(complete(job, store)) == [bad.text] * count


@BAD
def test_a_streak_is_the_models_result_if_it_still_reads(server, store, bad):
    """So is a set whose labels are all blank, or all the same."""
    server.answer = lambda label, body: bad
    job = make_job(server, 45)
    assert texts(complete(job, store)) == [bad.text] * 45
    assert (len(server.asked), warm_ups(server)) == (45, 4)
    complete(job, store)
    assert len(server.asked) == 45


def test_scattered_empty_answers_cost_no_check(server, store):
    server.answer = lambda label, body: label if int(label) % 4 == 3 else ""
    complete(make_job(server, 40), store)
    assert (len(server.asked), warm_ups(server)) == (40, 1)


@pytest.mark.parametrize(("hard", "controls"), [(range(8), 0), (range(4, 12), 1)])
def test_a_weak_model_that_never_read_the_warm_up_image_is_scored(server, store, hard, controls):
    server.warm_up, server.answer = Said(""), only(set(map(str, hard)), "")
    assert texts(complete(make_job(server, 16), store)).count("") == 8
    assert len(server.asked) == 16 + controls


def test_a_slow_good_answer_does_not_hide_the_start_of_a_streak(server, store):
    overtaken = Event()

    def answer(label, body):
        if label == "0":
            overtaken.wait(30)
            return label
        if label == "3":
            overtaken.set()
        server.warm_up = Said("")
        return ""

    server.answer = answer
    with pytest.raises(Outage, match="1 of 30"):
        complete(make_job(server, 30, concurrency=2), store)


@pytest.mark.parametrize("seed", range(8))
def test_no_bad_answer_stays_at_any_concurrency(server, store, seed):
    chance = random.Random(seed)
    job = make_job(server, 40, concurrency=chance.choice([1, 3, 8]))
    turn_bad(server, chance.randrange(36), chance.choice([Said(""), SENTENCE]))
    with pytest.raises(Outage):
        complete(job, store)
    mend(server)
    assert texts(complete(job, store)) == labels(job)


@pytest.mark.parametrize("interrupted", [True, False])
def test_a_streak_that_a_stop_cut_short_is_asked_again(server, store, monkeypatch, interrupted):
    job, add = make_job(server), Store.add

    def stop_at_the_sixth(self, answers):
        if len(server.asked) == 6:
            if interrupted:
                raise KeyboardInterrupt
            server.digests.clear()
        add(self, answers)

    digests = dict(server.digests)
    turn_bad(server, 3, Said(""))
    with monkeypatch.context() as patch, suppress(KeyboardInterrupt, Outage):
        patch.setattr(Store, "add", stop_at_the_sixth)
        complete(job, store)
    mend(server)
    server.digests = digests
    assert texts(complete(job, store)) == labels(job) and len(server.asked) == 5


def program(script):
    return {"backend": "command", "command": [sys.executable, "-S", "-c", script]}


def test_a_program_that_turns_bad_is_an_outage(server, store):
    script = (
        "import os; n = os.path.getsize('calls'); open('calls', 'a').write('.'); print(n if n < 4 else '')"
    )
    Path("calls").touch()
    with pytest.raises(Outage, match="3 of 10"):
        complete(make_job(server, 10, program(script)), store)


def test_a_program_may_always_print_the_same_but_not_always_nothing(server, store):
    assert texts(complete(make_job(server, 6, program("print(end='the')")), store)) == ["the"] * 6
    with pytest.raises(Outage, match="approve --failures"):
        complete(make_job(server, 6, program("pass")), store)


def test_a_model_whose_cut_off_answers_follow_the_image_is_scored(server, store):
    """The warm-up image may get the same nonsense as a sample does."""
    job, server.warm_up = make_job(server, 12), Said("rovq 0", "length")
    server.answer = lambda label, body: Said(f"rovq {len(server.asked) % 4}", "length")
    assert len(set(texts(complete(job, store)))) == 4


@pytest.mark.parametrize("error", ["Upstream error (request id: {}f)", "上游負載已飽和 (request id: {})"])
def test_an_error_that_differs_only_in_its_id_is_a_streak(server, store, error):
    def answer(label, body):
        if len(server.asked) <= 3:
            return label
        server.warm_up = Said(error.format(len(server.asked)))
        return server.warm_up

    job, server.answer = make_job(server, 30), answer
    with pytest.raises(Outage, match="3 of 30 answers are stored"):
        complete(job, store)
    mend(server)
    server.answer = lambda label, body: f"the total of {label}"
    assert len(complete(job, store)) == 30 and len(server.asked) == 27
