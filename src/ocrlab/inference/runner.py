"""Asks for the answers that the store lacks."""

from dataclasses import asdict
from time import perf_counter

from tqdm import tqdm

from ocrlab.backends.base import Outage
from ocrlab.inference.job import Job
from ocrlab.inference.store import Answer, Store


def complete(job: Job, store: Store) -> list[Answer]:
    """Every sample's answer, in order. The model is not touched if all are stored."""
    if pending := job.pending(store):
        if job.model.identify() != job.request.identity:
            raise Outage(f"{job.model_name} has changed since the run was planned. Run `dvc repro` again.")
        with job.model.open(job.request.settings, job.timeout) as read:
            title = f"{job.benchmark} {job.model_name}"
            for name, image in tqdm(job.images(pending), title, len(pending), unit="image", disable=None):
                start = perf_counter()
                reply = read(image)
                store.add([(pending[name], asdict(reply) | {"latency": perf_counter() - start})])
    return list(store.answers(job.keys))
