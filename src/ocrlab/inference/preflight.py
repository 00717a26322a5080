"""What must hold before a model is asked. Every machine that asks goes through `ready`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ocrlab.backends.base import LiveModel, Outage, Placement
from ocrlab.inference.request import Request
from ocrlab.inference.worker import Worker
from ocrlab.records import Identity


@dataclass(frozen=True)
class Order:
    """All that it takes to get a model ready. It can be sent to another machine."""

    name: str
    model: LiveModel
    request: Request
    timeout: float
    require_gpu: bool


class Unfit(Outage):
    """Its arguments are all of one model's problems."""

    def __str__(self) -> str:
        return " ".join(self.args)


@contextmanager
def ready(order: Order) -> Iterator[tuple[Worker, Placement]]:
    """The model checked, loaded and warmed up. Raises `Outage` if it is not fit to be asked."""
    _check_unloaded(order)
    with order.model.load(order.request.settings, order.request.identity, order.timeout) as loaded:
        worker = Worker(loaded, order.timeout)
        try:
            worker.warm_up()
            placement = loaded.placement()
            if order.require_gpu and (problems := _gpu_problems(placement)):
                raise Unfit(*problems)
            yield worker, placement
        finally:
            worker.stop()


def find_problems(orders: Iterable[Order], load: bool = True) -> list[str]:
    """Of all the models, which are loaded one at a time."""
    problems = []
    for order in {(it.name, it.request.signature, it.require_gpu): it for it in orders}.values():
        try:
            if load and order.model.tried_in_preflight:
                with ready(order):
                    pass
            else:
                _check_unloaded(order)
        except Outage as error:
            problems += [f"{order.name}: {problem}" for problem in error.args]
    return list(dict.fromkeys(problems))


def change_of(planned: Identity, live: Identity) -> str | None:
    if live.digest != planned.digest:
        return f"its digest changed from {planned.digest[:12]} to {live.digest[:12]}"
    if live.server_version != planned.server_version:
        return f"its version changed from {planned.server_version} to {live.server_version}"
    return None


def _check_unloaded(order: Order) -> None:
    identity = order.request.identity
    if change := change_of(identity, order.model.identify()):
        raise Outage(
            f"answers are missing, and {change}. "
            "`dvc repro`, without OCRLAB_OFFLINE, asks the new one for all."
        )
    if problems := order.model.problems(identity):
        raise Unfit(*problems)


def _gpu_problems(placement: Placement) -> list[str]:
    """Lists what breaks `require_gpu`. If the server does not tell, a notice in the manifest says so."""
    if not placement.reports_gpu:
        return []
    problems = []
    if placement.gpu_share != 1:
        share = (
            f"{int(placement.gpu_share * 100)}%" if placement.gpu_share is not None else "an unknown share"
        )
        problems.append(
            f"{share} of it is on the GPU, and the benchmark has `require_gpu`. "
            "Free the GPU or lower `num_ctx`, or set `require_gpu: false`."
        )
    problems += [
        f"{other} is loaded too, and the benchmark has `require_gpu`. "
        f"Wait for it, or run `{placement.unload_command} {other}`."
        for other in placement.other_models
    ]
    return problems
