"""Reaches the Ray cluster at `OCRLAB_RAY_ADDRESS`. Ray is imported only once there is work for it."""

import logging
import os
import re
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

from ocrlab._util.code_hash import hash_code
from ocrlab.errors import UserError

# Not Ray's own RAY_ADDRESS: one that was exported for other work must not send a user's images away.
VARIABLE = "OCRLAB_RAY_ADDRESS"
_CONNECT_SECONDS = 5
_SHOWN_CHARACTERS = 300
# Ray's head speaks gRPC. Each side of HTTP/2 opens with a frame of settings (RFC 9113, section 3.4).
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\0\0\0\4\0\0\0\0\0"
_FRAME_TYPE, _SETTINGS = slice(3, 4), b"\4"
_connecting = Lock()


class ClusterError(UserError):
    """The cluster is at fault, not the work that it was given."""


def address() -> str:
    """Empty if everything is to run on this machine."""
    return os.environ.get(VARIABLE, "").strip()


def connect() -> Any:
    """Gives the module `ray`. The connection lasts as long as the process."""
    try:
        import ray
    except ImportError as error:
        raise ClusterError(
            f"{VARIABLE} is set, but Ray is not installed. Install `ocrlab[ray]`, or unset the variable."
        ) from error
    if not ray.is_initialized():
        _knock()
    with _connecting:
        if not ray.is_initialized():
            # We report the first task that fails. Ray would add a traceback for each of the others.
            os.environ.setdefault("RAY_IGNORE_UNHANDLED_ERRORS", "1")
            try:
                ray.init(address(), logging_level=logging.ERROR, log_to_driver=False)
            except (OSError, RuntimeError, ray.exceptions.RayError) as error:
                raise ClusterError(
                    f"cannot join the Ray cluster at {address()}: {_gist(error.__cause__ or error)} "
                    "This machine must be one of its nodes, with the same Ray, Python and token."
                ) from error
    return ray


def nodes_with(resource: str) -> dict[str, str]:
    """Returns the names of the living nodes that offer it, by Ray's id."""
    nodes = (node for node in connect().nodes() if node["Alive"] and node["Resources"].get(resource))
    return {node["NodeID"]: node["NodeName"] for node in sorted(nodes, key=lambda node: node["NodeName"])}


def placed_on(node_id: str, movable: bool = False) -> dict[str, Any]:
    """Returns Ray's options that put a task or an actor on one node, however busy its cores are."""
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    strategy = NodeAffinitySchedulingStrategy(node_id, soft=movable)
    # Ray puts a movable actor that asks for no resource at all on a node at random.
    return {"scheduling_strategy": strategy, "num_cpus": 0, "memory": 2**20}


def task(function: Callable[..., Any]) -> Any:
    """Wraps `function` as a Ray task, which refuses a node whose software is not this machine's."""
    drivers = software()

    def checked(*arguments: Any) -> Any:
        try:
            require_software(drivers)
            return function(*arguments)
        except UserError as error:
            raise UserError(f"node {_this_node()}: {error}") from None

    return connect().remote(checked)


def result(reference: Any) -> Any:
    with plain_errors():
        return connect().get(reference)


@contextmanager
def plain_errors() -> Iterator[None]:
    """A node's `UserError` comes as it was raised, and Ray's own errors as a `ClusterError`."""
    ray = connect()
    try:
        yield
    except ray.exceptions.RayError as error:
        cause = error.cause if isinstance(error, ray.exceptions.RayTaskError) else error
        if isinstance(cause, UserError):
            raise cause from None
        if isinstance(cause, ray.exceptions.RayError | ImportError | RuntimeError):
            raise ClusterError(f"Ray could not run ocrlab on a node: {_gist(cause)}") from error
        raise


@cache
def software() -> dict[str, str]:
    """Answers and scores are kept under the driver's name, so a node must make them just as it would."""
    from importlib.metadata import requires, version

    libraries = (re.split(r"[^\w.-]", it)[0] for it in requires("ocrlab") or () if "extra ==" not in it)
    code = hash_code()[:12]
    return {"ocrlab code": code} | {name: version(name) for name in libraries}


def require_software(drivers: dict[str, str]) -> None:
    for name, version in software().items():
        if version != drivers.get(name):
            raise UserError(
                f"its {name} is {version}, but the driver's is {drivers.get(name)}. "
                "Install the same ocrlab and requirements.txt on every node."
            )


def _knock() -> None:
    """Ray itself would try a wrong address for minutes, and start a cluster of its own for `local`."""
    found = re.fullmatch(r"\[?([\w.:-]+?)\]?:(\d{1,5})", address())
    if not found or int(found[2]) > 65535:
        raise ClusterError(f"{VARIABLE} must be the head node's host and port, such as gpu1:6379.")
    try:
        with socket.create_connection((found[1], int(found[2])), _CONNECT_SECONDS) as head:
            if os.environ.get("RAY_USE_TLS", "").lower() not in ("1", "true"):
                head.sendall(_HTTP2_GREETING)
                if head.recv(64)[_FRAME_TYPE] != _SETTINGS:
                    raise ConnectionError("another program has that port")
    except (OSError, UnicodeError) as error:
        raise ClusterError(
            f"no Ray cluster answers at {address()} ({error}). Start it, or correct or unset {VARIABLE}."
        ) from error


def _this_node() -> str:
    ray = connect()
    here = ray.get_runtime_context().get_node_id()
    return next(str(node["NodeName"]) for node in ray.nodes() if node["NodeID"] == here)


def _gist(error: BaseException) -> str:
    """Some of Ray's messages end in a traceback, whose last line is then the cause."""
    lines = str(error).strip().splitlines() or [repr(error)]
    gist = lines[-1] if "Traceback (" in str(error) else " ".join(line.strip() for line in lines)
    return f"{gist[:_SHOWN_CHARACTERS].rstrip('.')}."
