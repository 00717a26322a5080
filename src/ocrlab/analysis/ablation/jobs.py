"""The jobs that each variant will run, known before any answer is."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ocrlab import workspace
from ocrlab.backends.base import LiveModel
from ocrlab.data.selection import Selection, read_selection, select
from ocrlab.inference.identity import identify_models
from ocrlab.inference.job import Job, benchmark_job, plan_request
from ocrlab.params import Params
from ocrlab.pipeline.probes import ProbeLock


class Jobs(NamedTuple):
    scored: list[Job]  # one for each benchmark and model
    stability: list[Job]  # that defence's extra readings


def plan_jobs(variants: Sequence[Params]) -> Iterator[Jobs]:
    """The baseline comes first, and the pipeline has selected its samples."""
    baseline, recorded = variants[0], ProbeLock.read().models
    disturbed: dict[tuple[str, int, int], Job] = {}  # its images are slow to make, and variants share them

    @cache
    def selection(benchmark: str, min_side: int) -> Selection:
        if min_side == baseline.benchmarks[benchmark].min_side:
            return read_selection(workspace.samples_file(benchmark))
        return select(workspace.dataset_file(benchmark), baseline.run.limit, min_side)

    def stability(params: Params, job: Job) -> Job:
        entry = params.benchmarks[job.benchmark]
        if (key := (job.benchmark, entry.min_side, entry.guards.stability)) not in disturbed:
            disturbed[key] = _disturbed(job, entry.guards.stability)
        shared = ("benchmark", "samples", "image_hashes", "images")
        return replace(job, **{name: getattr(disturbed[key], name) for name in shared})

    same = identify_models(baseline, dict(recorded))
    for params in variants:
        identities = same if params.models == baseline.models else identify_models(params, dict(recorded))
        scored = [
            benchmark_job(
                params,
                benchmark,
                model,
                plan_request(params, benchmark, model, identities[model]),
                selection(benchmark, params.benchmarks[benchmark].min_side),
            )
            for benchmark in params.run.benchmarks
            for model in params.run.models
        ]
        guarded = [job for job in scored if params.benchmarks[job.benchmark].guards.stability]
        yield Jobs(scored, [stability(params, job) for job in guarded if isinstance(job.model, LiveModel)])


def _disturbed(job: Job, count: int) -> Job:
    from ocrlab.guards.defences import Document
    from ocrlab.guards.rereading import disturbed_pages

    return disturbed_pages(job, [Document(one.id, one.text, {}, {}) for one in job.samples], count).job
