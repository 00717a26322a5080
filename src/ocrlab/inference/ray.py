"""Asks a model on each node of a Ray cluster that has a model server.

Each node has two actors. Its host holds the loaded model, and dies with the node. Its relay takes the
requests: if the node dies, Ray starts the relay again on another, and repeats the requests that it had.
Plain tasks would need a process for each request in flight.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from random import random
from threading import Semaphore
from typing import Any, cast
from uuid import uuid4

from ocrlab._util import cluster
from ocrlab.backends.base import Model, Outage
from ocrlab.errors import UserError
from ocrlab.inference.job import Job, Query, change_of
from ocrlab.inference.manifest import describe_setup
from ocrlab.inference.worker import Outcome, Pool, load
from ocrlab.records import Answer, Identity, Setup

RESOURCE = "model_server"  # the Ray resource by which a node says that it has one
_UNLOAD_SECONDS, _HURRIED_UNLOAD_SECONDS = 30, 2


def model_nodes() -> dict[str, str]:
    """Maps the id of each node that has a model server to its name."""
    try:
        nodes = cluster.nodes_with(RESOURCE)
    except cluster.ClusterError as error:
        raise Outage(str(error)) from error
    if not nodes:
        raise Outage(
            f"no node of the Ray cluster at {cluster.address()} has a model server. "
            f"""Start those that have one with --resources='{{"{RESOURCE}": 1}}'."""
        )
    return nodes


def identify(model: Model) -> Identity:
    """Says which weights would answer now. Raises `Outage` unless all nodes have the same."""
    found: list[tuple[str, Identity]] = on_each_node(type(model).identify, model)
    if len({(identity.digest, identity.server_version) for _, identity in found}) > 1:
        each = (f"{node} has digest {it.digest[:12]} and version {it.server_version}" for node, it in found)
        raise Outage(f"the nodes differ: {'; '.join(each)}. Give all the same weights and server version.")
    return found[0][1]


def _gather(references: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    """Returns the result of each node that still lives, by its id. One `Outage` tells of all that failed."""
    results, errors = {}, {}
    for node, reference in references.items():
        try:
            results[node] = cluster.result(reference)
        except cluster.ClusterError as error:
            if node in model_nodes():
                errors[node] = f"node {names[node]}: {error}"
        except UserError as error:
            errors[node] = str(error)
    if errors or not results:
        raise Outage(" ".join(errors.values()) or "the nodes that were asked have died.")
    return results


def on_each_node(function: Callable[..., Any], *arguments: Any) -> list[tuple[str, Any]]:
    """Calls the function on all model nodes at once, and returns each node's name and result."""
    nodes, task = model_nodes(), cluster.task(function)
    asked = {node: task.options(**cluster.placed_on(node)).remote(*arguments) for node in nodes}
    return [(nodes[node], result) for node, result in _gather(asked, nodes).items()]


class _Host:
    """Holds the loaded model on a node. It uses that node's OLLAMA_HOST and API key, not the driver's."""

    def __init__(self, job: Job, name: str) -> None:
        self._job, self._name = job, name
        self._slots = Semaphore(job.concurrency)
        self._loaded = ExitStack()

    def open(self, software: dict[str, str]) -> tuple[Setup, Answer]:
        with self._named():
            cluster.require_software(software)
            self._worker, placement = self._loaded.enter_context(load(self._job))
        setup = replace(describe_setup(placement, self._job.concurrency), node=self._name)
        return setup, self._worker.first_warm_up

    def ask(self, key: str, query: Query) -> Outcome:
        with self._slots:
            return self._worker.ask(key, query)

    def check(self) -> Answer:
        with self._named():
            return self._worker.check()

    def identify(self) -> Identity:
        with self._named():
            return self._job.model.identify()

    def stop(self) -> None:
        self._worker.stop()

    def close(self) -> None:
        self._loaded.close()

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            raise Outage(f"node {self._name}: {error}") from None


class _Relay:
    """Hands requests to one host: that of the node it is on, or else any that is left."""

    def __init__(self, run: str, nodes: list[str]) -> None:
        self._ray = cluster.connect()
        here = self._ray.get_runtime_context().get_node_id()
        self._hosts = {}
        for node in sorted(nodes, key=lambda node: (node != here, random())):
            with suppress(ValueError):  # it has died
                self._hosts[node] = self._ray.get_actor(run + node)

    def ask(self, key: str, query: Query) -> tuple[str, Outcome]:
        for node, host in self._hosts.items():
            with suppress(self._ray.exceptions.RayActorError):
                return node, self._ray.get(host.ask.remote(key, query))
        raise Outage("every node with a model server has died.")


class _Nodes:
    """Spreads requests over the model nodes."""

    def __init__(self, job: Job) -> None:
        self._job, self._names = job, model_nodes()
        self._ray, run = cluster.connect(), uuid4().hex
        # One more request waits on each node, so that its server does not idle while an answer travels.
        self._room = job.concurrency + 1
        # A host may come to serve every relay, and must still be free to identify, stop and close.
        host = self._ray.remote(max_concurrency=self._room * len(self._names) + 2)(_Host)
        self._hosts = {
            node: host.options(name=run + node, **cluster.placed_on(node)).remote(job, name)
            for node, name in self._names.items()
        }
        # No limit, since Ray also counts its tries at a node that it has not yet given up.
        relay = self._ray.remote(max_concurrency=self._room, max_restarts=-1, max_task_retries=-1)(_Relay)
        relays = [
            relay.options(**cluster.placed_on(node, movable=True)).remote(run, list(self._names))
            for node in self._names
        ]
        self._pool = self._ray.util.ActorPool(relays * self._room)
        self.slots = len(relays) * self._room

    def open(self) -> None:
        opening = {node: host.open.remote(cluster.software()) for node, host in self._hosts.items()}
        opened = _gather(opening, self._names)
        self.setups = [replace(setup, nodes=len(opened)) for setup, _ in opened.values()]
        self.first_warm_ups = [warm_up for _, warm_up in opened.values()]
        self._machines = list(opened)

    def submit(self, key: str, query: Query) -> None:
        self._pool.submit(lambda relay, request: relay.ask.remote(*request), (key, query))

    def next_outcome(self) -> Outcome:
        try:
            with cluster.plain_errors():
                answered: tuple[str, Outcome] = self._pool.get_next_unordered()
        except cluster.ClusterError as error:
            raise Outage(str(error)) from error
        node, outcome = answered
        outcome.machine = self._machines.index(node)
        if outcome.outage:
            outcome.outage = f"node {self._names[node]}: {outcome.outage}"
        return outcome

    def check(self, machine: int) -> Answer:
        return cast(Answer, self._call(machine, "check"))

    def ask(self, machine: int, key: str, query: Query) -> Outcome:
        return cast(Outcome, self._call(machine, "ask", key, query))

    def identities(self) -> list[Identity]:
        found, unknown = [], None
        for asked in [host.identify.remote() for host in self._living()]:
            try:
                found.append(cluster.result(asked))
            except UserError as error:
                unknown = Outage(str(error))
        # One server that is silent must not hide another's change.
        if unknown and not any(change_of(self._job.request.identity, live) for live in found):
            raise unknown
        return found

    def stop(self) -> None:
        for host in self._hosts.values():
            host.stop.remote()

    def close(self, seconds: float) -> None:
        del self._pool  # so the relays end, once idle. Killing them would make Ray print its retries.
        if closing := [host.close.remote() for host in self._hosts.values()]:
            self._ray.wait(closing, num_returns=len(closing), timeout=seconds)
        for host in self._hosts.values():
            self._ray.kill(host)

    def _call(self, machine: int, method: str, *arguments: object) -> object:
        node = self._machines[machine]
        with suppress(cluster.ClusterError):
            if node in self._hosts:
                return cluster.result(getattr(self._hosts[node], method).remote(*arguments))
        raise Outage(f"node {self._names[node]} died before its last answers could be checked.")

    def _living(self) -> list[Any]:
        from tqdm import tqdm

        for node in self._hosts.keys() - cluster.nodes_with(RESOURCE):
            del self._hosts[node]
            tqdm.write(
                f"Node {self._names[node]} has died. Ray gives its requests to any that are left.", sys.stderr
            )
        return list(self._hosts.values())


@contextmanager
def ray_pool(job: Job) -> Iterator[Pool]:
    nodes = _Nodes(job.without_samples())
    try:
        nodes.open()
        yield nodes
    except BaseException:
        nodes.close(_HURRIED_UNLOAD_SECONDS)
        raise
    nodes.close(_UNLOAD_SECONDS)
