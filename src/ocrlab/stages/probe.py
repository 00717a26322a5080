"""Writes what DVC cannot see by itself as small files that the other stages depend on."""

import sys
from typing import Any

from ocrlab import workspace
from ocrlab._util.code_hash import code_hash
from ocrlab._util.files import write_json
from ocrlab._util.hashing import hash_json
from ocrlab.data.fetch import stamp
from ocrlab.errors import UserError
from ocrlab.guards.inspection import plan_guards
from ocrlab.inference.export import UNEXPORTED, import_exports
from ocrlab.inference.identities import identify_models
from ocrlab.inference.request import plan_request
from ocrlab.inference.store import open_store
from ocrlab.params import Params, load_params
from ocrlab.pipeline.outputs import refuse_foreign_files, remove_delisted
from ocrlab.pipeline.probe_lock import read_lock
from ocrlab.tasks import ScoreSettings, get_task

# The optional keys of a benchmark that each stage reads. dvc.yaml can list only keys that are always there.
_OPTIONAL_KEYS = {
    "fetch": set(),
    "fingerprint": {"fingerprint", "min_side"},
    "postprocess": {"task"},
    "score": {"task", "cdm"},
    "evaluate": {"evaluator", "evaluator_timeout", "cdm"},
}


def run() -> None:
    params = load_params()
    refuse_foreign_files(params)
    lock = read_lock()
    with open_store() as store:
        import_exports(store)
        retry_rounds = store.records("retries")
    identities = identify_models(params, lock["models"])
    code = {stage: code_hash(f"stages.{stage}") for stage in (*_OPTIONAL_KEYS, "infer", "report")}
    for name in params.run.benchmarks:
        benchmark = params.benchmarks[name]
        task_code = code_hash(f"tasks.{benchmark.task}")
        environment = get_task(benchmark.task).environment(ScoreSettings(benchmark.scorer, benchmark.cdm))
        more = {"fetch": _source_stamp(params, name, lock["sources"]), "score": [task_code, environment]}
        for stage, keys in _OPTIONAL_KEYS.items():
            inputs = {"code": code[stage], **benchmark.model_dump(include=keys), "more": more.get(stage)}
            write_json(workspace.probe_file(name, stage), inputs)
        if guards := plan_guards(params, name, lock["models"]):
            guards |= {"code": code_hash("stages.guard"), "retry_round": retry_rounds.get(UNEXPORTED, 0)}
        write_json(workspace.probe_file(name, "guard"), guards)
        for model, identity in identities.items():
            request = plan_request(params, name, model, identity)
            for notice in request.notices:
                print(f"{model} on {name}: {notice.text()}", file=sys.stderr)
            plan = {
                "code": code["infer"],
                "request": request.to_json(),
                "source": params.models[model].source,
            }
            # After `ocrlab retry`, this keeps dvc.lock and the run cache from skipping `infer`.
            plan["retry_round"] = retry_rounds.get(request.signature, 0)
            write_json(workspace.plan_file(name, model), plan)
    write_json(workspace.PROBE / "report.json", {"code": code["report"], **params.report.model_dump()})
    write_json(workspace.PROBE_LOCK, lock)
    remove_delisted(params)


def _source_stamp(params: Params, benchmark: str, recorded: dict[str, Any]) -> str:
    source = params.benchmarks[benchmark].source
    entry = hash_json(source.model_dump(exclude_defaults=True))[:16]
    known = recorded.get(benchmark, {}).get("entry") == entry
    on_hub = source.hub and not source.path
    if content := stamp(source):
        recorded[benchmark] = {"entry": entry, "content": content}
    elif on_hub and known:
        print(f"{benchmark}: the hub is out of reach; going on with the recorded commit.", file=sys.stderr)
    elif on_hub:
        raise UserError(f"{benchmark}: the hub is out of reach, so {source.hub} can't be fetched")
    elif known and workspace.dataset_file(benchmark).exists():
        print(f"{benchmark}: the source is out of reach; going on with the fetched copy.", file=sys.stderr)
    else:
        raise UserError(f"params.yaml: benchmarks.{benchmark}.source: there is nothing at {source.path}")
    return str(recorded[benchmark]["content"])
