"""Finds which weights each listed model has: by asking it, else as last recorded."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from ocrlab import workspace
from ocrlab._util.cache import stamp_files
from ocrlab.backends.base import LiveModel, Model, Outage
from ocrlab.errors import UserError, refuse
from ocrlab.inference import ray
from ocrlab.inference.job import Job, change_of, empty_job, entry_hash, on_nodes, plan_request
from ocrlab.inference.preflight import find_problems
from ocrlab.inference.store import Store, open_store
from ocrlab.params import Params
from ocrlab.records import Identity, LockedModel


def identify_models(params: Params, recorded: dict[str, LockedModel]) -> dict[str, Identity]:
    """Returns each listed model's identity, and brings `recorded`, the `models` of probe.lock, up to date."""
    models = {name: params.models[name] for it in params.run.benchmarks for name in params.models_on(it)}
    edited = {
        name: edited_files(model, recorded[name])
        for name, model in models.items()
        if name in recorded and recorded[name].entry == entry_hash(model)
    }
    known = {name: recorded[name].identity for name, files in edited.items() if not files}
    kept = _kept_offline(models, known) if _is_offline(params) else {}
    with ThreadPoolExecutor(max_workers=16) as threads:  # a host that is off costs one time-out, not nine
        asked = {name: threads.submit(_identify, model) for name, model in models.items() if name not in kept}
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
                problems += [
                    f"{name}: {file} has changed since its last run." for file in edited.get(name, ())
                ]
                continue
            print(f"{name} is out of reach; going on with its recorded digest.", file=sys.stderr)
            identities[name] = known[name]
        problems += [f"{name}: {problem}" for problem in model.broken_pins(identities[name])]
        files = _stamps(model) if name in live else recorded[name].files
        recorded[name] = LockedModel(entry_hash(model), identities[name], files)
    if problems:
        refuse("preflight", problems + _later_problems(params, live))
    return identities


def edited_files(model: Model, locked: LockedModel) -> list[str]:
    """Names the model's files that differ from the recorded ones. A file that a clone lacks does not."""
    stamps = _stamps(model) if locked.files else {}
    return [name for name, stamp in stamps.items() if locked.files.get(name, stamp) != stamp]


def _stamps(model: Model) -> dict[str, str]:
    """Hashes the user's files that a model runs, by their paths in the workspace, or else by their names."""
    folders = Path.cwd(), workspace.root().resolve()
    stamps: dict[str, str] = {}
    for file in filter(Path.is_file, model.inputs() if isinstance(model, LiveModel) else ()):
        folder = next(filter(file.is_relative_to, folders), file.parent)
        name = file.relative_to(folder).as_posix()
        while name in stamps:
            name = f"../{name}"
        stamps[name] = stamp_files([file])[:16]
    return stamps


def offline_hint(job: Job, store: Store) -> str | None:
    """Says so if a job's requests are new because the server or the weights were updated."""
    finished = _last_finished(store, job.model, job.request.identity)
    if change := change_of(finished, job.request.identity):
        return (
            f"{job.model_name}: {change}. To keep its stored answers instead, run with OCRLAB_OFFLINE=1, "
            "or set `run.offline: true` in params.yaml for every run."
        )
    return None


def _identify(model: Model) -> Identity:
    return ray.identify(model) if on_nodes(model) else model.identify()


def _is_offline(params: Params) -> bool:
    variable = os.environ.get("OCRLAB_OFFLINE")
    return variable != "0" if variable else params.run.offline


def _kept_offline(models: dict[str, Model], known: dict[str, Identity]) -> dict[str, Identity]:
    """Returns the identities to keep. A run that stopped for approval has put the update in probe.lock."""
    with open_store() as store:
        return {
            name: _last_finished(store, models[name], identity)
            for name, identity in known.items()
            if isinstance(models[name], LiveModel)
        }


def _last_finished(store: Store, model: Model, preferred: Identity) -> Identity:
    finished = store.finished.get(entry_hash(model))
    return finished[-1] if finished and preferred not in finished else preferred


def _later_problems(params: Params, identities: dict[str, Identity]) -> list[str]:
    """Lists what `smoke` would find, since the pipeline stops here and one message should tell all."""
    jobs = []
    for name, identity in identities.items():
        model = params.models[name]
        if isinstance(model, LiveModel) and not model.broken_pins(identity):
            for benchmark in (it for it in params.run.benchmarks if name in params.models_on(it)):
                with suppress(UserError):  # a fault of params.yaml, which has a message of its own
                    jobs.append(
                        empty_job(params, benchmark, name, plan_request(params, benchmark, name, identity))
                    )
    on_gpu = [job for job in jobs if job.require_gpu]
    return list(dict.fromkeys(find_problems(jobs, loading=False) + find_problems(on_gpu)))
