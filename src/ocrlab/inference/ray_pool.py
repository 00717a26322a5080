"""The pool of a Ray cluster.

An actor on each node holds the loaded model. A request is a task, which Ray gives to any such node with room,
and to another if that one dies; the task hands it to the actor beside it.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Semaphore
from typing import Any
from uuid import uuid4

from tqdm import tqdm

from ocrlab import cluster
from ocrlab.backends.base import Identity, Outage
from ocrlab.errors import UserError
from ocrlab.files import Row
from ocrlab.inference import hosts
from ocrlab.inference.pool import Pool
from ocrlab.inference.preflight import Order, change_of, ready
from ocrlab.inference.setups import describe_setup
from ocrlab.inference.worker import Outcome

MOST_CONCURRENCY = 64  # each request on a node takes a process of Ray's
_RETRIES = 5
_RESOURCE_STEPS = 10_000  # the finest share of a resource that Ray keeps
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

    def ask(self, key: str, image: bytes) -> dict[str, Any]:
        with self._slots:
            return vars(self._worker.ask(key, image))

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


def _relay_task(run: str) -> Any:
    ray = cluster.connect()

    # A local function travels whole, so the many processes that run it need not import ocrlab.
    def relay(key: str, image: bytes) -> tuple[str, dict[str, Any]]:
        node = ray.get_runtime_context().get_node_id()
        try:
            return node, ray.get(ray.get_actor(f"{run}{node}").ask.remote(key, image))
        except (ray.exceptions.RayActorError, ValueError) as error:
            time.sleep(1)  # a node that is shutting down must not use up the retries
            raise ray.exceptions.RayError(f"the process that held the model has ended. {error}") from None

    return ray.remote(max_retries=_RETRIES, retry_exceptions=[ray.exceptions.RayError])(relay)


class _Nodes:
    def __init__(self, order: Order, concurrency: int) -> None:
        self._order, self._names = order, hosts.model_nodes()
        self._ray, self._run = cluster.connect(), uuid4().hex
        # One more waits on each node and one at the driver, so no server idles while Ray finds it work.
        self._room = concurrency + 1
        self.slots = (self._room + 1) * len(self._names)
        self.setups: list[Row] = []
        self._in_flight: list[Any] = []
        host = self._ray.remote(max_concurrency=self._room + 2)(_Host)
        self._hosts = {
            node: host.options(name=f"{self._run}{node}", **cluster.pinned_to(node)).remote(
                order, concurrency, name
            )
            for node, name in self._names.items()
        }

    def open(self) -> None:
        opening = {node: host.open.remote(cluster.software()) for node, host in self._hosts.items()}
        setups = hosts.gather(opening, self._names)
        self.setups = [setup | {"nodes": len(setups)} for setup in setups.values()]
        self._places = list(setups)
        self._relay = _relay_task(self._run).options(
            num_cpus=0,
            resources={hosts.RESOURCE: _RESOURCE_STEPS // self._room / _RESOURCE_STEPS},
            # A node that joins later has not passed preflight. With none of these left, Ray fails the task.
            label_selector={"ray.io/node-id": f"in({','.join(setups)})"},
        )

    def submit(self, key: str, image: bytes) -> None:
        self._in_flight.append(self._relay.remote(key, image))

    def next_outcome(self) -> Outcome:
        (done,), self._in_flight = self._ray.wait(self._in_flight)
        try:
            node, fields = cluster.result(done)
        except cluster.ClusterError as error:
            raise Outage(
                str(error) if self._living() else "every node with a model server has died."
            ) from error
        outage = fields["outage"] and f"node {self._names[node]}: {fields['outage']}"
        return Outcome(**fields | {"outage": outage, "setup": self._places.index(node)})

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
        for request in self._in_flight:
            self._ray.cancel(request)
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
    if concurrency > MOST_CONCURRENCY:
        raise UserError(
            f"params.yaml: run.concurrency is for each node, and at most {MOST_CONCURRENCY} there."
        )
    nodes = _Nodes(order, concurrency)
    try:
        nodes.open()
        yield nodes
    except BaseException:
        nodes.close(_HURRIED_UNLOAD_SECONDS)
        raise
    nodes.close(_UNLOAD_SECONDS)
