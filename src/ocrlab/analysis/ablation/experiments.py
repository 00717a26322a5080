"""Finds what each variant of an ablation needs, and runs those that are not done."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ocrlab import workspace
from ocrlab._util.hashing import hash_file, hash_json
from ocrlab.analysis.ablation.plan import Configured
from ocrlab.backends.base import LiveModel
from ocrlab.data.selection import Selection, read_selection, select
from ocrlab.errors import UserError
from ocrlab.inference.approval import clear
from ocrlab.inference.identity import identify_models
from ocrlab.inference.job import Job, benchmark_job, plan_request
from ocrlab.inference.store import open_store
from ocrlab.params import Params
from ocrlab.pipeline.dvc_repo import experiment_ref
from ocrlab.pipeline.git import commit_of
from ocrlab.pipeline.probes import ProbeLock
from ocrlab.pipeline.results import Revision
from ocrlab.pipeline.scratch import Scratch
from ocrlab.records import Result


class VariantJobs(NamedTuple):
    """Holds the jobs that a variant will run, as far as they are known before any answer is."""

    scored: list[Job]  # one for each benchmark and model
    stability: list[Job]  # that defence's extra readings


def plan_jobs(variants: Sequence[Params]) -> Iterator[VariantJobs]:
    """Builds each variant's jobs as the stages will. The pipeline has selected the baseline's samples."""
    baseline, recorded = variants[0], ProbeLock.read().models
    disturbed: dict[
        tuple[str, int, int, int], Job
    ] = {}  # its images are slow to make, and variants share them

    @cache
    def selection(benchmark: str, min_side: int, pdf_side: int) -> Selection:
        entry = baseline.benchmarks[benchmark]
        if (min_side, pdf_side) == (entry.min_side, entry.pdf_side):
            return read_selection(workspace.samples_file(benchmark))
        return select(workspace.dataset_file(benchmark), baseline.run.limit, min_side, pdf_side)

    def stability(params: Params, job: Job) -> Job:
        entry = params.benchmarks[job.benchmark]
        if (key := (job.benchmark, entry.min_side, entry.pdf_side, entry.guards.stability)) not in disturbed:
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
                selection(benchmark, entry.min_side, entry.pdf_side),
            )
            for benchmark in params.run.benchmarks
            for entry in [params.benchmarks[benchmark]]
            for model in params.models_on(benchmark)
        ]
        guarded = [job for job in scored if params.benchmarks[job.benchmark].guards.stability]
        yield VariantJobs(
            scored, [stability(params, job) for job in guarded if isinstance(job.model, LiveModel)]
        )


def _disturbed(job: Job, count: int) -> Job:
    from ocrlab.guards.defences import Document
    from ocrlab.guards.rereading import disturbed_pages

    return disturbed_pages(
        job, [Document(one.id, one.text, {}, {}, (one.id,)) for one in job.samples], count
    ).job


_MADE_BY = "ocrlab ablate:"


@dataclass(frozen=True)
class Experiment:
    """Says what one variant still needs, or holds its results."""

    name: str
    configured: Configured
    jobs: VariantJobs
    requests: int  # those that neither the store nor an earlier variant answers
    message: str  # of its commit; it holds a hash of all that went in
    saved: dict[tuple[str, str], Result] | None  # by benchmark and model, if it is done already


def plan_experiments(scratch: Scratch, prefix: str, variants: Sequence[Configured]) -> list[Experiment]:
    """Fetches the data if need be, and asks no model for an answer."""
    scratch.write_params(variants[0].text)
    scratch.check_out()
    scratch.reproduce("fingerprint")
    pipeline = [hash_file(file) for file in (Path("dvc.yaml"), *sorted(workspace.PROBE.rglob("*.json")))]
    experiments, asked = [], set[str]()
    with open_store() as store:
        for one, planned in zip(variants, plan_jobs([one.params for one in variants]), strict=True):
            name, jobs = f"{prefix}-{one.name}", planned.scored
            pending = {key for job in jobs for key in job.pending(store).values()}
            revisions = store.revisions()
            requests = [(job.request.signature, revisions.get(job.request.signature, 0)) for job in jobs]
            inputs = hash_json([pipeline, one.params.model_dump(), requests])
            message, before = f"{_MADE_BY} {name}\n\nInputs: {inputs[:16]}", scratch.saved_message(name)
            if before is not None and not before.startswith(_MADE_BY):
                raise UserError(
                    f"you have an experiment named {name} already. Choose another prefix with --name."
                )
            saved = _if_cached(scratch, name, jobs) if before == message and not pending else None
            if not saved:
                pending.update(*(job.pending(store).values() for job in planned.stability))
            experiments.append(Experiment(name, one, planned, len(pending - asked), message, saved))
            asked |= pending
    return experiments


def run_experiments(
    scratch: Scratch, experiments: Sequence[Experiment], announce: Callable[[str], None]
) -> list[dict[tuple[str, str], Result]]:
    """Runs the experiments that are not done, under one approval, and returns each one's results."""
    waiting = [one for one in experiments if not one.saved]
    with open_store() as store, redirect_stdout(sys.stderr):  # so that `--json > FILE` can still ask
        jobs = [job for one in waiting if one.requests for job in (*one.jobs.scored, *one.jobs.stability)]
        clear(jobs, store, experiments[0].configured.params.run.approve_above)
    for number, one in enumerate(waiting, 1):
        announce(f"Running {one.name} ({number} of {len(waiting)})")
        scratch.write_params(one.configured.text)
        try:
            scratch.reproduce()
        except UserError as error:
            raise UserError(f"{one.name}: {error}") from error
        scratch.save(one.name, one.message)
    return [one.saved or _results(scratch, one.name, one.jobs.scored) for one in experiments]


def _results(scratch: Scratch, name: str, jobs: Sequence[Job]) -> dict[tuple[str, str], Result]:
    revision = Revision(name, commit_of(experiment_ref(scratch.head, name), scratch.home))
    return {(job.benchmark, job.model_name): revision.result(job.benchmark, job.model_name) for job in jobs}


def _if_cached(scratch: Scratch, name: str, jobs: Sequence[Job]) -> dict[tuple[str, str], Result] | None:
    try:
        return _results(scratch, name, jobs)
    except UserError:  # `dvc gc` took its scores
        return None
