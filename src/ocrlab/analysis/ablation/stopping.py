"""Asks an ablation's variants on growing subsets, and stops each one once its effect is decided."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass

import numpy as np

from ocrlab import workspace
from ocrlab._util.files import Row
from ocrlab._util.hashing import hash_bytes
from ocrlab.analysis.ablation.experiments import Experiment
from ocrlab.analysis.stats.intervals import ALPHA, Interval, full_marks
from ocrlab.analysis.stats.sequential import Decision, confidence_sequence, decide
from ocrlab.analysis.stats.tally import Floats, Places, Tally
from ocrlab.backends.base import RecordedModel
from ocrlab.data.selection import read_selection
from ocrlab.errors import UserError
from ocrlab.inference.approval import clear
from ocrlab.inference.job import Job
from ocrlab.inference.runner import complete
from ocrlab.inference.store import Store, open_store
from ocrlab.params import Benchmark
from ocrlab.records import Notice, Sample
from ocrlab.scoring.metric import Metric
from ocrlab.tasks import get_task
from ocrlab.tasks.grading import predict_replies, score_all

# Each look loads the model again, so looks are at least this many groups apart, and a fifth of those seen.
_LEAST_STEP = 40


@dataclass(frozen=True)
class StoppedVariant:
    """Says how a variant differed from the baseline when it stopped, in the metric's own units."""

    name: str
    samples: int
    baseline: float  # the baseline's score on the same samples
    score: float
    interval: Interval  # of the difference; it holds wherever the variant stopped
    verdict: Decision
    notices: list[Notice]


@dataclass(frozen=True)
class Decided:
    """Holds the variants' verdicts for one model on one benchmark."""

    benchmark: str
    model: str
    metric: Metric
    samples: int  # of the whole benchmark
    variants: list[StoppedVariant]


@dataclass(frozen=True)
class StoppedAblation:
    decided: list[Decided]
    asked: int  # new requests
    saved: int  # those that a full run would still make


def look_sizes(groups: int) -> Iterator[int]:
    """Yields how many groups each look has seen."""
    size = _LEAST_STEP
    while size < groups:
        yield size
        size += max(_LEAST_STEP, size // 5)
    yield groups


def run_until_decided(experiments: Sequence[Experiment], lead: str | None, margin: float) -> StoppedAblation:
    """Decides every variant under one approval. `margin` is in points, out of 100."""
    jobs = [job for one in experiments for job in one.jobs.scored]
    with open_store() as store, redirect_stdout(sys.stderr):  # so that `--json > FILE` can still ask
        before = _pending(jobs, store)
        clear(jobs, store, experiments[0].configured.params.run.approve_above)
        places = range(len(experiments[0].jobs.scored))
        decided = [_decide_variants(experiments, place, lead, margin, store) for place in places]
        left = _pending(jobs, store)
    return StoppedAblation(decided, before - left, left)


def _pending(jobs: Sequence[Job], store: Store) -> int:
    return len({key for job in jobs for key in job.pending(store).values()})


def _decide_variants(
    experiments: Sequence[Experiment], place: int, lead: str | None, margin: float, store: Store
) -> Decided:
    baseline, *variants = experiments
    job = baseline.jobs.scored[place]
    groups = _shuffled_groups(read_selection(workspace.samples_file(job.benchmark)).samples)
    samples = [sample for group in groups for sample in group]
    numbers = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    metric, sizes = _metric_and_sizes(_entry(baseline, job), samples, numbers, lead)
    stopped: dict[str, StoppedVariant] = {}
    for seen in look_sizes(len(groups)):
        count = int(np.searchsorted(numbers, seen))
        done = {name for name, found in stopped.items() if found.verdict != "unclear"}
        if not (undecided := [one for one in variants if one.name not in done]):
            break
        base_rows = _rows(baseline, place, samples[:count], store)
        a = Tally(metric, base_rows, numbers[:count], cap=1)
        for one in undecided:
            rows = _rows(one, place, samples[:count], store)
            b = Tally(metric, rows, numbers[:count], cap=1)
            ends = _bound_difference(a, b, sizes, ALPHA / len(variants))
            verdict = decide(ends, margin / 100 * full_marks(metric), metric.higher_is_better)
            name, notices = one.configured.name, _notices(base_rows, rows)
            stopped[one.name] = StoppedVariant(name, count, a.value, b.value, ends, verdict, notices)
    return Decided(job.benchmark, job.model_name, metric, len(samples), list(stopped.values()))


def _shuffled_groups(samples: Sequence[Sample]) -> list[list[Sample]]:
    """Puts the groups in a random order that is the same in every run, and that no label affects."""
    groups: dict[str, list[Sample]] = {}
    for sample in samples:
        group = sample.attributes.get("group")
        groups.setdefault(f"group {group}" if group else sample.id, []).append(sample)
    return [groups[name] for name in sorted(groups, key=lambda name: hash_bytes(name.encode()))]


def _metric_and_sizes(
    entry: Benchmark, samples: Sequence[Sample], numbers: Places, lead: str | None
) -> tuple[Metric, Floats]:
    """Returns the judging metric, and each group's denominators, which the labels alone decide."""
    task = get_task(entry.task).ranked(entry.own)
    blank = task.score(samples, [""] * len(samples), entry.score_settings(workspace.cache_dir("scores")))
    for metric in sorted(task.headline, key=lambda metric: metric.name != lead):
        tally = Tally(metric, blank, numbers)
        if (sizes := tally.by_group[:, 1]).any(axis=0).all():
            return tally.metric, sizes
    raise UserError(f"the {task.name} task has no metric that these labels can give")


def _bound_difference(a: Tally, b: Tally, sizes: Floats, alpha: float) -> Interval:
    """Bounds B − A. Each group observes its share of it, scaled by the most that any group could move it."""
    weights = np.array([term.weight for term in a.metric.terms]) / sizes.mean(axis=0)
    most = float((sizes @ np.abs(weights)).max())
    moves = (b.by_group[:, 0] - a.by_group[:, 0]) @ weights
    low, high = confidence_sequence(np.clip(moves / most, -1, 1), alpha)
    widest = full_marks(a.metric)
    return Interval(max(low * most, -widest), min(high * most, widest))


def _entry(experiment: Experiment, job: Job) -> Benchmark:
    return experiment.configured.params.entry(job.benchmark, job.model_name)


def _rows(experiment: Experiment, place: int, samples: list[Sample], store: Store) -> list[Row]:
    """Asks for what the store lacks of these samples, and scores them as the stages would."""
    job = experiment.jobs.scored[place]
    entry = _entry(experiment, job)
    task, pages = get_task(entry.task), [page for sample in samples for page in sample.by_page()]
    answers = complete(job.only(samples if isinstance(job.model, RecordedModel) else pages), store)
    prompt = job.request.conditions.get("prompt")
    predicted = predict_replies(task, samples, answers, entry.postprocess, prompt)
    return score_all(task, samples, predicted, entry.score_settings(workspace.cache_dir("scores")))


def _notices(baseline: list[Row], rows: list[Row]) -> list[Notice]:
    """Lists what may explain a verdict: failed requests, or a setting that changed no answer."""
    found = []
    for name, side in (("the baseline", baseline), ("the variant", rows)):
        if failed := sum(row["error"] is not None for row in side):
            found.append(Notice("failed", {"count": failed}).in_run(name))
    if all(a["prediction"] == b["prediction"] for a, b in zip(baseline, rows, strict=True)):
        found.append(Notice("no_answer_changed", {"names": "It"}))
    return found
