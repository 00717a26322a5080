"""Completes one model's answers on one benchmark in the store, and exports them."""

from ocrlab import workspace
from ocrlab.data.selection import read_selection
from ocrlab.inference.export import write_export
from ocrlab.inference.gate import require_approval
from ocrlab.inference.manifest import run_manifest
from ocrlab.inference.planned import planned_job
from ocrlab.inference.runner import complete
from ocrlab.inference.store import open_store
from ocrlab.params import load_params


def run(benchmark: str, model: str) -> None:
    params = load_params()
    selection = read_selection(workspace.samples_file(benchmark))
    job = planned_job(params, benchmark, model, selection)
    with open_store() as store:
        # DVC skips `smoke` when a stopped run goes on, so the gate is passed here too.
        require_approval([job], store, params.run.approve_above)
        answers = complete(job, store)
        rows = (
            {"image": sample.id, "key": key, **answer}
            for sample, key, answer in zip(job.samples, job.keys, answers, strict=True)
        )
        manifest = run_manifest(job, selection.about, answers, store)
        write_export(workspace.raw_file(benchmark, model), manifest, rows, store)
