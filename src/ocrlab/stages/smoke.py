"""Clears all listed models before any of them starts its long work."""

from ocrlab import workspace
from ocrlab.evaluator import evaluator_problems
from ocrlab.inference.approval import clear
from ocrlab.inference.job import planned_jobs
from ocrlab.inference.store import open_store
from ocrlab.params import load_params


def run() -> None:
    params = load_params()
    with open_store() as store:
        jobs = planned_jobs(params)
        # With every answer stored, a colleague who pulled the official figures needs no Docker.
        problems = evaluator_problems(params, [job.benchmark for job in jobs if job.pending(store)])
        clear(jobs, store, params.run.approve_above, problems)
    workspace.SMOKE_OK.write_text("ok\n")
