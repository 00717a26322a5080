"""Clears all listed models before any of them starts its long work."""

from ocrlab import workspace
from ocrlab.inference.gate import clear
from ocrlab.inference.planned import planned_jobs
from ocrlab.inference.store import open_store
from ocrlab.params import load_params


def run() -> None:
    params = load_params()
    with open_store() as store:
        clear(planned_jobs(params), store, params.run.approve_above)
    workspace.SMOKE_OK.write_text("ok\n")
