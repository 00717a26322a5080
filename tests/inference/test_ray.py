"""A real Ray cluster on loopback: a head with no model server, and two nodes with a scripted one each."""

import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from importlib.util import find_spec
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
from support.commands import run
from support.jobs import labels, make_job, openai, texts
from support.needs import needs
from support.pages import DEMO_LABELS, page_record
from support.server import Said, ScriptedServer

from ocrlab._util.cluster import VARIABLE, software
from ocrlab._util.parallel import map_batches, map_pages
from ocrlab.backends.base import Outage
from ocrlab.errors import UserError
from ocrlab.inference.export import read_export
from ocrlab.inference.preflight import find_problems
from ocrlab.inference.ray import model_nodes
from ocrlab.inference.runner import complete
from ocrlab.scoring.pages.cdm import tex_version
from ocrlab.tasks import read_task_labels
from ocrlab.tasks.page_scores import score_pages
from ocrlab.workspace import raw_file

pytestmark = [
    pytest.mark.service,
    pytest.mark.xdist_group("ray"),
    needs(find_spec("ray"), "Ray: install ocrlab[ray]"),
]
KEYS = {"a": "key-of-node-a", "b": "key-of-node-b", "driver": "key-of-the-driver"}


@pytest.fixture(scope="module")
def running():
    from support.cluster import LoopbackCluster

    with (
        ScriptedServer() as a,
        ScriptedServer() as b,
        LoopbackCluster() as cluster,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in cluster.environment.items():
            patch.setenv(name, value)
        yield SimpleNamespace(cluster=cluster, a=a, b=b)
        if ray := sys.modules.get("ray"):
            ray.shutdown()


@pytest.fixture
def nodes(running, server, monkeypatch):
    """`server` is the driver's, for the local runs to compare with. `join()` goes over to the cluster."""
    for name, own in (("a", running.a), ("b", running.b)):
        if name not in running.cluster:
            running.cluster.add(name, own, MODEL_KEY=KEYS[name])
        own.labels, own.digests, own.version = server.labels, dict(server.digests), server.version
        own.answer, own.intercept, own.gpu_share = server.answer, server.intercept, 1.0
        own.asked, own.log, own.warm_up = [], [], server.warm_up

    def join():
        monkeypatch.setenv(VARIABLE, running.cluster.address)
        monkeypatch.setenv("OLLAMA_HOST", "the driver has no server")

    return SimpleNamespace(**vars(running), join=join)


def meet(*servers, count=1):
    """No server answers until each holds `count` requests. Gives the most that each held at once."""
    held, most, met = dict.fromkeys(servers, 0), dict.fromkeys(servers, 0), threading.Condition()

    def script(server):
        def answer(label, body):
            with met:
                held[server] += 1
                most[server] = max(most[server], held[server])
                met.notify_all()
                assert met.wait_for(lambda: min(most.values()) >= count, timeout=120)
                met.wait_for(lambda: False, timeout=0.05)
                held[server] -= 1
            return label

        return answer

    for server in servers:
        server.answer = script(server)
    return most


def test_the_pipeline_gives_the_local_results_and_the_address_reruns_nothing(workspace, nodes, monkeypatch):
    def results():
        manifest, answers, _, keys = read_export(raw_file("words", "vlm"))
        return manifest.conditions, keys, texts(answers), workspace.metrics()

    def probed():
        return {file: file.read_bytes() for file in workspace.root.glob("data/probe/**/*.json")}

    workspace.run_stages()
    local, plans = results(), probed()
    for made in ("probe.lock", raw_file("words", "vlm")):
        (workspace.root / made).unlink()
    monkeypatch.setenv("OCRLAB_STORE", "another.sqlite")
    nodes.join()
    nodes.b.gpu_share = 0.5
    meet(nodes.a, nodes.b)
    workspace.run_stages()
    assert (results(), probed()) == (local, plans)
    assert len(nodes.a.asked) + len(nodes.b.asked) == 6
    assert not nodes.a.loaded and not nodes.b.loaded

    manifest, rows, _, _ = read_export(raw_file("words", "vlm"))
    setups = [vars(manifest.setups[row.setup]) for row in rows]
    assert {(it["node"], it["gpu_share"], it["nodes"]) for it in setups} == {("a", 1, 2), ("b", 0.5, 2)}
    assert sum(setup["node"] == "b" for setup in setups) == len(nodes.b.asked)


def test_each_server_gets_the_concurrency_and_no_more(server, nodes, store):
    job = make_job(server, 24, concurrency=2)
    nodes.join()
    most = meet(nodes.a, nodes.b, count=2)
    assert texts(complete(job, store)) == labels(job)
    assert list(most.values()) == [2, 2]


@pytest.mark.parametrize("change", [{"version": "0.25.0"}, {"digests": {"vlm:latest": "c" * 64}}])
def test_nodes_that_differ_are_refused(server, nodes, store, change):
    job = make_job(server)
    nodes.join()
    vars(nodes.b).update(change)
    (problem,) = find_problems([job])
    assert "the nodes differ: a has digest aaaaaaaaaaaa and version 0.24.0; b has" in problem
    with pytest.raises(Outage, match=r"node b: .* changed from"):
        complete(job, store)
    assert not nodes.a.asked and not nodes.b.asked and not nodes.a.loaded


def test_preflight_names_the_node(server, nodes):
    job = make_job(server, require_gpu=True)
    nodes.join()
    nodes.b.gpu_share = 0.5
    (problem,) = find_problems([job])
    assert problem.startswith("node b: vlm: 50% of it is on the GPU")


def test_weights_that_change_on_one_node_stop_the_run(server, nodes, store):
    job = make_job(server)
    nodes.join()
    nodes.a.answer = nodes.b.answer = lambda label, body: (
        nodes.b.digests.update({"vlm:latest": "c" * 64}) or ""
    )
    with pytest.raises(Outage, match="in mid-run"):
        complete(job, store)
    assert len(job.pending(store)) == 8


def test_one_node_that_turns_bad_is_found_among_the_others_answers(nodes, server, store):
    job = make_job(server, 200)
    nodes.join()

    def nothing(label, body):
        nodes.b.warm_up = Said("")
        return ""

    nodes.b.answer = nothing
    with pytest.raises(Outage, match="node b: it read the warm-up image at the start"):
        complete(job, store)
    assert "" not in texts(store.find(job.keys).values())


def test_each_node_uses_its_own_key_and_none_is_written(server, nodes, store, monkeypatch, tmp_path):
    monkeypatch.setenv("MODEL_KEY", KEYS["driver"])
    job = make_job(server, entry=openai(server, api_key_env="MODEL_KEY"))
    nodes.join()
    server.log.clear()
    assert texts(complete(job, store)) == labels(job)
    sent = {headers["Authorization"] for _, _, headers in server.log}
    assert sent == {f"Bearer {KEYS[node]}" for node in "ab"}
    files = [
        file for folder in (tmp_path, nodes.cluster.folder) for file in folder.rglob("*") if file.is_file()
    ]
    assert store.path in files and any(file.name == "raylet.out" for file in files)
    assert not [file for file in files if any(key.encode() in file.read_bytes() for key in KEYS.values())]


def test_pages_are_scored_on_the_nodes_as_they_are_here(nodes):
    samples = read_task_labels(DEMO_LABELS)[1] * 8
    pages = [sample.annotation for sample in samples]
    answers = [sample.text[: 37 * number] for number, sample in enumerate(samples)]
    local = score_pages(pages, answers)
    nodes.join()
    assert score_pages(pages, answers) == local
    assert set(map_pages(os.getenv, ["MODEL_KEY"] * 200)) == {KEYS["a"], KEYS["b"]}


@needs(tex_version(), "TeX")
def test_formulas_are_typeset_on_the_nodes_with_the_drivers_tex(nodes, monkeypatch):
    def page(formula):
        record = page_record("page.png", "")
        record["layout_dets"][0] |= {"category_type": "equation_isolated", "latex": formula}
        return {"page": record}

    pages, answers = [page("$$a+b=c$$"), page("$$x^2-1$$")], ["$$a+b=c$$", "$$x^3+1$$"]
    local = score_pages(pages, answers, tex_version())
    assert 0 < local[1]["cdm"] < local[0]["cdm"]
    nodes.join()
    monkeypatch.setattr("ocrlab.tasks.page_scores._PAGES_PER_CDM_BATCH", 1)
    assert score_pages(pages, answers, tex_version()) == local
    with pytest.raises(UserError, match=r"node [ab]: CDM needs another TeX"):
        score_pages(pages, answers, "another TeX")


def test_a_node_with_other_software_is_refused(nodes, monkeypatch):
    nodes.join()
    monkeypatch.setitem(software(), "rapidfuzz", "0.1")
    with pytest.raises(UserError, match=r"node [ab]: its rapidfuzz is .*, but the driver's is 0\.1"):
        list(map_batches(abs, [1, 2]))


def test_a_wrong_token_gets_a_plain_message(workspace, nodes, monkeypatch):
    nodes.join()
    monkeypatch.setenv("RAY_AUTH_TOKEN", "another")
    said = run("ocrlab", "stage", "probe", cwd=workspace.root, check=False).stderr
    assert "cannot join the Ray cluster" in said and "Traceback" not in said


def test_the_cluster_keeps_to_loopback(nodes):
    sockets = [it for name in ("head", "a", "b") for it in nodes.cluster.sockets(name)]
    ends = {end.ip for it in sockets for end in (it.laddr, it.raddr) if end}
    assert ends and all(ip_address(end.removeprefix("::ffff:")).is_loopback for end in ends)
    assert not list(nodes.cluster.folder.rglob("dashboard.log"))


def test_the_pages_of_a_node_that_dies_are_scored_by_another(nodes, tmp_path):
    def stuck_on_b(number):
        if os.environ["MODEL_KEY"].endswith("b"):
            (tmp_path / "stuck").touch()
            time.sleep(600)
        return number

    nodes.join()
    with ThreadPoolExecutor() as threads:
        scored = threads.submit(list, map_pages(stuck_on_b, range(200)))
        while not (tmp_path / "stuck").exists():
            assert not wait([scored], timeout=0.1).done
        nodes.cluster.kill("b")
        assert scored.result() == list(range(200))
    while "b" in model_nodes().values():
        time.sleep(0.1)


def test_a_node_that_dies_costs_only_its_requests_in_flight(server, nodes, store):
    job = make_job(server, 40, concurrency=2)
    nodes.join()
    killing, killed = threading.Lock(), threading.Event()

    def die_at_the_fifth(name, own):
        def answer(label, body):
            if len(own.asked) >= 5:
                if killing.acquire(blocking=False):
                    nodes.cluster.kill(name)
                    killed.set()
                killed.wait(60)
            return label

        return answer

    nodes.b.answer = die_at_the_fifth("b", nodes.b)
    nodes.a.answer = lambda label, body: killed.wait(120) and label
    answers = complete(job, store)
    assert texts(answers) == labels(job)
    assert 1 <= len(nodes.a.asked) + len(nodes.b.asked) - 40 <= 3
    assert {store.setups.get(answer.setup).node for answer in answers} == {"a", "b"}

    killing.release()
    killed.clear()
    nodes.a.asked, nodes.a.answer = [], die_at_the_fifth("a", nodes.a)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OLLAMA_HOST", server.url)
        job = make_job(server, 20, benchmark="more")
    with pytest.raises(Outage, match="every node with a model server has died"):
        complete(job, store)
    assert 3 <= 20 - len(job.pending(store)) <= 4
