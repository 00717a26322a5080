"""Whether stored scores still describe what params.yaml and the data say now."""

from collections.abc import Callable, Sequence

from ocrlab._util.hashing import hash_bytes
from ocrlab.data.fetch import fetch
from ocrlab.data.fingerprint import fingerprint
from ocrlab.errors import UserError
from ocrlab.inference.identities import identify_models
from ocrlab.inference.request import plan_request
from ocrlab.params import Benchmark, Params
from ocrlab.pipeline.probe_lock import read_lock
from ocrlab.records import Identity, Result, attributes_of


def refuse_stale(params: Params, results: Sequence[Result]) -> None:
    """For results of one benchmark. It writes none of the pipeline's files."""
    scored = params.listing(params.run.benchmarks, [result.model for result in results])
    identities = identify_models(scored, read_lock()["models"])
    entry = params.benchmarks[results[0].benchmark]
    is_current = _data_test(entry)
    for result in results:
        changed = _changed_settings(params, result, identities[result.model])
        if entry.evaluator != result.manifest.conditions.get("evaluator"):
            changed.append("evaluator")
        if not is_current(result):
            changed.append("the data")
        _refuse(result, changed)


def refuse_other_settings(params: Params, result: Result) -> None:
    """Quick: it asks no server and reads no data. A run that stops leaves the one before's scores."""
    recorded = read_lock()["models"].get(result.model)
    identity = Identity(**recorded["identity"]) if recorded else result.manifest.identity
    _refuse(result, _changed_settings(params, result, identity))


def _changed_settings(params: Params, result: Result, identity: Identity) -> list[str]:
    then, whole = result.manifest.conditions, result.manifest.data.whole_samples
    now: dict[str, object] = {name: None for name in then if name.startswith("options.")}
    now |= plan_request(params, result.benchmark, result.model, identity).conditions
    now |= params.benchmarks[result.benchmark].model_dump(
        include={"task", "min_side", "postprocess", "scorer"}
    )
    changed = [name for name in now if now[name] != then.get(name)]
    if len(result.rows) != min(params.run.limit or whole, whole):
        changed.append("run.limit")
    return changed


def _refuse(result: Result, changed: list[str]) -> None:
    if changed:
        raise UserError(
            f"{result.model}'s scores on {result.benchmark} are out of date: {', '.join(changed)} changed."
            " Run `dvc repro`."
        )


def _data_test(entry: Benchmark) -> Callable[[Result], bool]:
    """Reads the source itself: a run that stopped early leaves probe.lock newer than the scores."""
    if entry.fingerprint:
        return lambda result: result.manifest.data.whole_fingerprint == entry.fingerprint
    fetched = fetch(entry.source)
    whole = fingerprint(fetched.samples, [hash_bytes(image) for image in fetched.images()])
    attributes = {sample.id: sample.attributes for sample in fetched.samples}  # groups shape the interval

    def is_current(result: Result) -> bool:
        same_attributes = attributes_of(result.rows) == [attributes.get(row["image"]) for row in result.rows]
        return same_attributes and result.manifest.data.whole_fingerprint == whole

    return is_current
