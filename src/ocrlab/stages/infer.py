"""Completes one model's answers on one benchmark in the store, and exports them."""

from ocrlab import workspace
from ocrlab._util.files import write_jsonl
from ocrlab.data.selection import read_selection
from ocrlab.inference.approval import require_approval
from ocrlab.inference.export import Export, write_export
from ocrlab.inference.job import planned_job
from ocrlab.inference.manifest import run_manifest
from ocrlab.inference.runner import complete
from ocrlab.inference.store import open_store
from ocrlab.params import load_params


def run(benchmark: str, model: str) -> None:
    params = load_params()
    if model not in params.models_on(benchmark):
        write_jsonl(workspace.raw_file(benchmark, model), [])  # DVC expects the output
        return
    selection = read_selection(workspace.samples_file(benchmark))
    job = planned_job(params, benchmark, model, selection)
    with open_store() as store:
        # DVC skips `smoke` when a stopped run goes on, so approval is required here too.
        require_approval([job], store, params.run.approve_above)
        answers = complete(job, store)
        manifest = run_manifest(job, selection.facts, answers, store)
        export = Export(manifest, answers, [sample.id for sample in job.samples], job.keys)
        write_export(workspace.raw_file(benchmark, model), export, store)
