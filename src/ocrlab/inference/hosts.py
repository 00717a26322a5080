"""The machines that ask a model: this one or, with a cluster, each node that has a model server."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ocrlab._util import cluster
from ocrlab.backends.base import LiveModel, Model, Outage
from ocrlab.errors import UserError
from ocrlab.records import Identity

if TYPE_CHECKING:
    from ocrlab.inference.preflight import Order

RESOURCE = "model_server"  # the Ray resource by which a node says that it has one


def on_nodes(model: Model) -> bool:
    return bool(cluster.address()) and isinstance(model, LiveModel) and model.on_each_node


def model_nodes() -> dict[str, str]:
    """Ray's id to the name."""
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
    """Which weights would answer now. Raises `Outage` unless all nodes have the same."""
    if not on_nodes(model):
        return model.identify()
    found: list[tuple[str, Identity]] = _on_each_node(type(model).identify, model)
    if len({(identity.digest, identity.server_version) for _, identity in found}) > 1:
        each = (f"{node} has digest {it.digest[:12]} and version {it.server_version}" for node, it in found)
        raise Outage(f"the nodes differ: {'; '.join(each)}. Give all the same weights and server version.")
    return found[0][1]


def find_problems(orders: Sequence["Order"], load: bool = True) -> list[str]:
    """Preflight, wherever each model will be asked. The nodes go through theirs side by side."""
    from ocrlab.inference import preflight

    problems = preflight.find_problems([it for it in orders if not on_nodes(it.model)], load)
    spread = [order for order in orders if on_nodes(order.model)]
    for name, model in {order.name: order.model for order in spread}.items():
        try:
            identify(model)
        except Outage as error:
            problems.append(f"{name}: {error}")
            spread = [order for order in spread if order.name != name]
    if spread:
        found = _on_each_node(preflight.find_problems, spread, load)
        problems += [f"node {node}: {problem}" for node, its in found for problem in its]
    return problems


def gather(references: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    """A result from each node that still lives, by its id. One `Outage` tells of all that failed."""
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


def _on_each_node(function: Callable[..., Any], *arguments: Any) -> list[tuple[str, Any]]:
    """Each node's name and result."""
    nodes, task = model_nodes(), cluster.task(function)
    asked = {node: task.options(**cluster.placed_on(node)).remote(*arguments) for node in nodes}
    return [(nodes[node], result) for node, result in gather(asked, nodes).items()]
