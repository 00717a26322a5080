"""What holds of OCRLAB_RAY_ADDRESS with no Ray."""

import socket
import sys
from types import SimpleNamespace

import pytest
from support.jobs import OLLAMA, labels, make_job, openai, texts

from ocrlab._util import cluster
from ocrlab._util.parallel import map_batches, map_pages
from ocrlab.backends import BACKENDS
from ocrlab.errors import UserError
from ocrlab.inference.job import on_nodes
from ocrlab.inference.preflight import find_problems
from ocrlab.inference.runner import complete


@pytest.fixture
def address():
    """A port that is ours, on which nothing listens."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unheard.getsockname()[1]}"


@pytest.fixture(autouse=True)
def no_ray(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)


def test_a_missing_extra_is_named(server, store, address, monkeypatch):
    job = make_job(server)
    monkeypatch.setenv(cluster.VARIABLE, address)
    for work in (lambda: complete(job, store), lambda: list(map_pages(abs, range(100)))):
        with pytest.raises(UserError, match=r"Install `ocrlab\[ray\]`"):
            work()
    assert "ocrlab[ray]" in find_problems([job])[0]
    assert not server.asked


@pytest.mark.parametrize(
    ("given", "said"),
    [("{}", "no Ray cluster answers at 127.0.0.1:")]
    + [(it, "host and port") for it in ("local", "auto", "ray://{}", "127.0.0.1", "127.0.0.1:99999")],
)
def test_an_address_that_leads_nowhere_is_refused_before_ray_tries_it(address, monkeypatch, given, said):
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(is_initialized=lambda: False))
    monkeypatch.setenv(cluster.VARIABLE, given.format(address))
    with pytest.raises(UserError, match=said):
        cluster.connect()


def test_the_port_of_another_program_is_refused_before_ray_tries_it(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(is_initialized=lambda: False))
    monkeypatch.setenv(cluster.VARIABLE, server.url.removeprefix("http://"))
    with pytest.raises(UserError, match="another program has that port"):
        cluster.connect()


def test_stored_answers_need_no_cluster(workspace, address, monkeypatch):
    def made():
        files = [*workspace.root.glob("data/probe/**/*.json"), *workspace.root.glob("data/raw/*/*")]
        return {file: file.read_bytes() for file in files}

    workspace.run_stages(until="infer")
    before = made()
    monkeypatch.setenv(cluster.VARIABLE, address)
    workspace.run_stages(until="infer")
    assert made() == before and len(workspace.server.asked) == 6


def test_rays_own_variable_sends_nothing_away(server, store, address, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", address)
    job = make_job(server)
    assert texts(complete(job, store)) == labels(job)


def test_a_few_pages_are_scored_here(address, monkeypatch):
    monkeypatch.setenv(cluster.VARIABLE, address)
    assert list(map_pages(abs, [-1, -2])) == [1, 2] and list(map_batches(abs, [-3])) == [3]


def test_only_models_that_each_node_has_of_its_own_leave_the_driver(server, address, monkeypatch):
    monkeypatch.setenv(cluster.VARIABLE, address)
    own = [OLLAMA, openai(server), {"backend": "rapidocr"}]
    others = [
        openai(server, base_url="https://models.invalid/v1"),
        {"backend": "command", "command": ["./read.sh"]},
        {"backend": "files", "path": "answers.jsonl"},
    ]
    assert [it for it in own + others if on_nodes(BACKENDS[it["backend"]].model_validate(it))] == own


def test_other_software_is_named():
    cluster.require_software(cluster.software())
    for name in ("ocrlab code", "rapidfuzz"):
        with pytest.raises(UserError, match=f"its {name} is .*, but the driver's is 0"):
            cluster.require_software(cluster.software() | {name: "0"})
