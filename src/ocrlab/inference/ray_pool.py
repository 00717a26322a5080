"""The pool of a Ray cluster.

Each node has two actors. Its host holds the loaded model, and dies with the node. Its relay takes the
requests: if the node dies, Ray starts the relay again on another, and repeats the requests that it had.
Plain tasks would need a process for each request in flight.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from random import random
from threading import Semaphore
from typing import Any
from uuid import uuid4

from tqdm import tqdm

from ocrlab._util import cluster
from ocrlab._util.files import Row
from ocrlab.backends.base import Outage
from ocrlab.errors import UserError
from ocrlab.inference import hosts
from ocrlab.inference.pool import Pool
from ocrlab.inference.preflight import Order, change_of, ready
from ocrlab.inference.setups import describe_setup
from ocrlab.inference.worker import Outcome
from ocrlab.records import Identity

_UNLOAD_SECONDS, _HURRIED_UNLOAD_SECONDS = 30, 2


class _Host:
    """Lives on a node. It reads that node's OLLAMA_HOST and API key: none of the driver's is sent."""

    def __init__(self, order: Order, concurrency: int, name: str) -> None:
        self._order, self._concurrency, self._name = order, concurrency, name
        self._slots = Semaphore(concurrency)
        self._loaded = ExitStack()

    def open(self, software: dict[str, str]) -> Row:
        with self._named():
            cluster.require_software(software)
            self._worker, placement = self._loaded.enter_context(ready(self._order))
        return describe_setup(placement, self._concurrency) | {"node": self._name}

    def ask(self, key: str, image: bytes) -> Outcome:
        with self._slots:
            return self._worker.ask(key, image)

    def identify(self) -> Identity:
        with self._named():
            return self._order.model.identify()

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

    def ask(self, key: str, image: bytes) -> tuple[str, Outcome]:
        for node, host in self._hosts.items():
            with suppress(self._ray.exceptions.RayActorError):
                return node, self._ray.get(host.ask.remote(key, image))
        raise Outage("every node with a model server has died.")


class _Nodes:
    def __init__(self, order: Order, concurrency: int) -> None:
        self._order, self._names = order, hosts.model_nodes()
        self._ray, run = cluster.connect(), uuid4().hex
        # One more request waits on each node, so that its server does not idle while an answer travels.
        self._room = concurrency + 1
        # A host may come to serve every relay, and must still be free to identify, stop and close.
        host = self._ray.remote(max_concurrency=self._room * len(self._names) + 2)(_Host)
        self._hosts = {
            node: host.options(name=run + node, **cluster.placed_on(node)).remote(order, concurrency, name)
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
        setups = hosts.gather(opening, self._names)
        self.setups = [setup | {"nodes": len(setups)} for setup in setups.values()]
        self._places = list(setups)

    def submit(self, key: str, image: bytes) -> None:
        self._pool.submit(lambda relay, request: relay.ask.remote(*request), (key, image))

    def next_outcome(self) -> Outcome:
        try:
            with cluster.plain_errors():
                answered: tuple[str, Outcome] = self._pool.get_next_unordered()
        except cluster.ClusterError as error:
            raise Outage(str(error)) from error
        node, outcome = answered
        outcome.setup = self._places.index(node)
        if outcome.outage:
            outcome.outage = f"node {self._names[node]}: {outcome.outage}"
        return outcome

    def identities(self) -> list[Identity]:
        found, unknown = [], None
        for asked in [host.identify.remote() for host in self._living()]:
            try:
                found.append(cluster.result(asked))
            except UserError as error:
                unknown = Outage(str(error))
        # One server that is silent must not hide another's change.
        if unknown and not any(change_of(self._order.request.identity, live) for live in found):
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

    def _living(self) -> list[Any]:
        for node in self._hosts.keys() - cluster.nodes_with(hosts.RESOURCE):
            del self._hosts[node]
            tqdm.write(
                f"Node {self._names[node]} has died. Ray gives its requests to any that are left.", sys.stderr
            )
        return list(self._hosts.values())


@contextmanager
def ray_pool(order: Order, concurrency: int) -> Iterator[Pool]:
    nodes = _Nodes(order, concurrency)
    try:
        nodes.open()
        yield nodes
    except BaseException:
        nodes.close(_HURRIED_UNLOAD_SECONDS)
        raise
    nodes.close(_UNLOAD_SECONDS)
