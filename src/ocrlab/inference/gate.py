"""What must hold before any long work."""

from collections.abc import Sequence

from ocrlab.backends.base import Outage
from ocrlab.errors import refuse
from ocrlab.inference.job import Job
from ocrlab.inference.store import Store


def clear(jobs: Sequence[Job], store: Store, approve_above: int | None) -> None:
    """Return if all the jobs may run; else raise one error that says why not."""
    problems = []
    for name, model in {job.model_name: job.model for job in jobs if job.pending(store)}.items():
        try:
            model.identify()
        except Outage as error:
            problems.append(f"{name}: {error}")
    refuse("preflight", problems)
