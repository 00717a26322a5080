"""A run's manifest. `conditions` is flat, and holds all that may move a score; the rest is for the record."""

from statistics import fmean, median, quantiles

from ocrlab import __version__
from ocrlab.files import Row
from ocrlab.hashing import hash_json
from ocrlab.inference.job import Job
from ocrlab.inference.store import Answer


def run_manifest(job: Job, data: Row, answers: list[Answer]) -> Row:
    settings = dict(job.request.settings)
    options = {f"options.{name}": value for name, value in settings.pop("options", {}).items()}
    latencies = [answer["latency"] for answer in answers]
    return {
        "benchmark": job.benchmark,
        "model": job.model_name,
        "conditions": {
            "data": data["fingerprint"],
            "min_side": data["min_side"],
            "backend": job.request.backend,
            "digest": job.request.identity.digest,
            "server_version": job.request.identity.server_version,
            **settings,
            **options,
        },
        "data": data,
        "source": job.model.source,
        "ocrlab": __version__,
        "exceptions": [],
        "engineering": {
            "latency_mean": fmean(latencies),
            "latency_median": median(latencies),
            "latency_p95": quantiles(latencies * 2, n=20, method="inclusive")[-1],
            "failures": sum(answer["error"] is not None for answer in answers),
            "retries": 0,
            "empty": sum(not answer["text"].strip() for answer in answers),
            "truncated": sum(answer["truncated"] is True for answer in answers),
        },
    }


def with_conditions(manifest: Row, **more: object) -> Row:
    """The manifest with a later stage's conditions added, and signed."""
    conditions = manifest["conditions"] | more
    return manifest | {"conditions": conditions, "signature": hash_json(conditions)[:8]}
