"""Whether stored scores still describe what params.yaml and the data say now."""

from collections.abc import Sequence

from ocrlab import workspace
from ocrlab.analysis.tally import attributes_of
from ocrlab.data.fetch import fetch
from ocrlab.data.fingerprint import fingerprint
from ocrlab.errors import UserError
from ocrlab.files import read_json
from ocrlab.hashing import hash_bytes
from ocrlab.inference.identities import identify_models
from ocrlab.inference.request import plan_request
from ocrlab.params import Params
from ocrlab.results import Result


def refuse_stale(params: Params, results: Sequence[Result]) -> None:
    """For results of one benchmark. It writes none of the pipeline's files."""
    recorded = read_json(workspace.PROBE_LOCK)["models"] if workspace.PROBE_LOCK.exists() else {}
    run = params.run.model_copy(update={"models": [result.model for result in results]})
    identities = identify_models(params.model_copy(update={"run": run}), recorded)
    benchmark = results[0].benchmark
    entry = params.benchmarks[benchmark]
    fetched = fetch(entry.source)
    data = fingerprint(fetched.samples, [hash_bytes(image) for image in fetched.images()])
    attributes = {sample.image: sample.attributes for sample in fetched.samples}
    for result in results:
        then = result.manifest["conditions"]
        now = {name: None for name in then if name.startswith("options.")}
        now |= plan_request(params, benchmark, result.model, identities[result.model]).conditions
        now |= entry.model_dump(include={"task", "min_side", "postprocess", "scorer"})
        changed = [name for name in now if now[name] != then.get(name)]
        if data != result.manifest["data"]["whole_fingerprint"] or attributes_of(result.rows) != [
            attributes.get(row["image"]) for row in result.rows
        ]:
            changed.append("the data")
        elif len(result.rows) != min(params.run.limit or len(attributes), len(attributes)):
            changed.append("run.limit")
        if changed:
            raise UserError(
                f"{result.model}'s scores on {benchmark} are out of date: {', '.join(changed)} changed."
                " Run `dvc repro`."
            )
