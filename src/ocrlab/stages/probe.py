"""Writes what DVC cannot see by itself as small files that the other stages depend on."""

import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from ocrlab import workspace
from ocrlab._util.files import Row, write_json
from ocrlab.data.fetch import stamp
from ocrlab.errors import UserError
from ocrlab.inference.export import import_exports
from ocrlab.inference.identity import identify_models
from ocrlab.inference.job import OWN_RECIPE, plan_request
from ocrlab.inference.store import UNEXPORTED, open_store
from ocrlab.params import Params, load_params
from ocrlab.pipeline.outputs import refuse_files_at_risk, remove_delisted
from ocrlab.pipeline.probes import FetchProbe, InferProbe, LockedSource, ProbeLock, StageProbe, stage_code
from ocrlab.pipeline.unused import unused_sections
from ocrlab.scoring.postprocess import profile_conditions
from ocrlab.tasks import get_task

# The optional keys of a benchmark that each stage reads. dvc.yaml can list only keys that are always there.
_OPTIONAL_KEYS = {
    "fingerprint": {"fingerprint", "min_side", "pdf_side"},
    "postprocess": {"task"},
    "score": {"task"},
    "evaluate": {"evaluator", "evaluator_timeout"},
}


def run() -> None:
    params, lock = load_params(), ProbeLock.read()
    refuse_files_at_risk(params, lock)
    for sentence in unused_sections(params):
        print(sentence, file=sys.stderr)
    probes = dict(_probes(params, lock))
    for path, probe in probes.items():
        write_json(path, probe)
    lock.write()
    remove_delisted(params, probes)


def _probes(params: Params, lock: ProbeLock) -> Iterator[tuple[Path, Row]]:
    """Yields each file with its content, and brings `lock` up to date."""
    with open_store() as store:
        import_exports(store)
        revisions = store.revisions()
    identities = identify_models(params, lock.models)
    for name in params.run.benchmarks:
        benchmark = params.benchmarks[name]
        task = get_task(benchmark.task)
        lock.sources[name] = _locked_source(params, name, lock.sources.get(name))
        fetch = FetchProbe(stage_code("fetch", task), lock.sources[name])
        yield workspace.probe_file(name, "fetch"), asdict(fetch)
        environments = {"score": benchmark.score_settings().environment() or ""}
        for stage, keys in _OPTIONAL_KEYS.items():
            settings = benchmark.model_dump(include=keys)
            if stage in ("score", "evaluate"):
                settings |= benchmark.score_settings().conditions() if stage == "score" else benchmark.own
            elif stage == "postprocess":
                profiles = [params.entry(name, model).postprocess for model in params.models_on(name)]
                settings["profiles"] = list(map(profile_conditions, profiles))
            probe = StageProbe(stage_code(stage, task), settings, environments.get(stage, ""))
            yield workspace.probe_file(name, stage), asdict(probe)
        guards = {}
        if benchmark.guards.active:  # most have none, and need not wait for the import
            from ocrlab.guards.inspection import plan_guards

            planned = plan_guards(params, name, lock.models)
            code, retry_round = stage_code("guard", task), revisions.get(UNEXPORTED, 0)
            guards = asdict(replace(planned, code=code, retry_round=retry_round))
        yield workspace.probe_file(name, "guard"), guards
        for model in params.run.models:
            if model not in params.models_on(name):  # dvc.yaml has a stage for every pair
                yield workspace.plan_file(name, model), {}
                continue
            request = plan_request(params, name, model, identities[model])
            for notice in (it for it in request.notices if it != OWN_RECIPE):
                print(f"{model} on {name}: {notice.text()}", file=sys.stderr)
            retry_round = revisions.get(request.signature, 0)
            plan = InferProbe(
                stage_code("infer"), request.to_json(), params.models[model].source, retry_round
            )
            yield workspace.plan_file(name, model), asdict(plan)
    tasks = [get_task(params.benchmarks[name].task) for name in params.run.benchmarks]
    code = " ".join(dict.fromkeys(stage_code("report", task) for task in tasks))
    limits = {name: params.benchmarks[name].thresholds for name in params.run.benchmarks}
    prices = {name: price.model_dump() for name in params.run.models if (price := params.models[name].price)}
    settings = params.report.model_dump() | {"thresholds": limits, "prices": prices}
    yield workspace.REPORT_PROBE, asdict(StageProbe(code, settings))


def _locked_source(params: Params, benchmark: str, locked: LockedSource | None) -> LockedSource:
    """Describes the source as it is now or, where it is out of reach, as probe.lock has it."""
    source = params.benchmarks[benchmark].source
    entry = LockedSource.entry_of(source)
    if content := stamp(source, params.benchmarks[benchmark].label_format):
        return LockedSource(entry, content)
    on_hub = source.hub and not source.path
    if locked and locked.entry == entry and on_hub:
        print(f"{benchmark}: the hub is out of reach; going on with the recorded commit.", file=sys.stderr)
        return locked
    if on_hub:
        raise UserError(f"{benchmark}: the hub is out of reach, so {source.hub} can't be fetched")
    if locked and locked.entry == entry and workspace.dataset_file(benchmark).exists():
        print(f"{benchmark}: the source is out of reach; going on with the fetched copy.", file=sys.stderr)
        return locked
    raise UserError(f"params.yaml: benchmarks.{benchmark}.source: there is nothing at {source.path}")
