"""Which weights each listed model has: asked live, else as last recorded."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ocrlab._util.hashing import hash_json
from ocrlab.backends.base import LiveModel, Model, Outage
from ocrlab.errors import UserError, refuse
from ocrlab.inference.hosts import find_problems, identify
from ocrlab.inference.request import plan_request
from ocrlab.inference.store import Store, open_store
from ocrlab.params import Params
from ocrlab.records import Identity, LockedModel
from ocrlab.tasks import get_task

if TYPE_CHECKING:
    from ocrlab.inference.job import Job


def identify_models(params: Params, recorded: dict[str, LockedModel]) -> dict[str, Identity]:
    """Also brings `recorded`, the `models` of probe.lock, up to date."""
    models = {name: params.models[name] for name in params.run.models}
    known = {
        name: recorded[name].identity
        for name, model in models.items()
        if name in recorded and recorded[name].entry == entry_hash(model)
    }
    kept = _kept_offline(models, known) if os.environ.get("OCRLAB_OFFLINE", "") not in ("", "0") else {}
    with ThreadPoolExecutor(max_workers=16) as threads:  # a host that is off costs one time-out, not nine
        asked = {name: threads.submit(identify, model) for name, model in models.items() if name not in kept}
    identities, live, problems = {}, {}, []
    for name, model in models.items():
        try:
            if name in kept:
                identities[name] = kept[name]
            else:
                identities[name] = live[name] = asked[name].result()
        except Outage as error:
            if name not in known:
                problems.append(f"{name}: {error}")
                continue
            print(f"{name} is out of reach; going on with its recorded digest.", file=sys.stderr)
            identities[name] = known[name]
        problems += [f"{name}: {problem}" for problem in model.broken_pins(identities[name])]
        recorded[name] = LockedModel(entry_hash(model), identities[name])
    if problems:
        refuse("preflight", problems + _later_problems(params, live))
    return identities


def entry_hash(model: Model) -> str:
    return hash_json(model.model_dump(exclude=model.remarks, exclude_defaults=True))[:16]


def note_exported(store: Store, entry: str, identity: dict[str, Any]) -> None:
    earlier = [it for it in store.record("exported", entry) or [] if it != identity]
    store.set_record("exported", entry, [*earlier, identity])


def offline_hint(job: "Job", store: Store) -> str | None:
    """Says so if a job's requests are new because the server or the weights were updated."""
    from ocrlab.inference.preflight import change_of

    finished = _last_finished(store, job.model, job.request.identity)
    if change := change_of(finished, job.request.identity):
        return f"{job.model_name}: {change}. To keep its stored answers instead, run with OCRLAB_OFFLINE=1."
    return None


def _kept_offline(models: dict[str, Model], known: dict[str, Identity]) -> dict[str, Identity]:
    """A run that stopped at the gate has recorded the update already, so the store has the last word."""
    with open_store() as store:
        return {
            name: _last_finished(store, models[name], identity)
            for name, identity in known.items()
            if isinstance(models[name], LiveModel)
        }


def _last_finished(store: Store, model: Model, preferred: Identity) -> Identity:
    finished = [Identity(**it) for it in store.record("exported", entry_hash(model)) or []]
    return finished[-1] if finished and preferred not in finished else preferred


def _later_problems(params: Params, identities: dict[str, Identity]) -> list[str]:
    """The pipeline stops here, so what `smoke` would find joins the same message."""
    from ocrlab.inference.preflight import Order

    orders = []
    for name, identity in identities.items():
        for benchmark in params.run.benchmarks:
            model, entry = params.models[name], params.benchmarks[benchmark]
            if isinstance(model, LiveModel) and not model.broken_pins(identity):
                with suppress(UserError):  # a fault of params.yaml, which has a message of its own
                    request = plan_request(params, benchmark, name, identity)
                    timeout = params.run.timeout or get_task(entry.task).timeout
                    orders.append(Order(name, model, request, timeout, entry.require_gpu))
    on_gpu = [order for order in orders if order.require_gpu]
    return list(dict.fromkeys(find_problems(orders, load=False) + find_problems(on_gpu)))
