"""Holds long work back until preflight has passed and a person has approved a smoke run."""

import sys
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from getpass import getuser
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from unicodedata import east_asian_width

import click

from ocrlab import workspace
from ocrlab.backends.base import LiveModel, RecordedModel
from ocrlab.backends.http import ServedModel
from ocrlab.data.selection import stratified
from ocrlab.errors import UserError, refuse
from ocrlab.inference.identity import offline_hint
from ocrlab.inference.job import Job
from ocrlab.inference.manifest import setup_warnings
from ocrlab.inference.preflight import find_problems
from ocrlab.inference.runner import complete
from ocrlab.inference.store import Consent, Records, Review, Store
from ocrlab.records import Answer, Conditions
from ocrlab.scoring.loops import loop_end
from ocrlab.scoring.prediction import flag_answer

SMOKE_SAMPLES = 20
_WORTH_CUTTING = 0.1  # the share of a run's time
_SHOWN_CHARACTERS = 200
_LABEL_COLUMNS, _ANSWER_COLUMNS = 30, 60  # with the flags, the table fits a terminal of 120


def clear(
    jobs: Sequence[Job], store: Store, approve_above: int | None, known_problems: Sequence[str] = ()
) -> None:
    """Returns if all the jobs may run. Otherwise it raises one error that says why not."""
    _preflight([job for job in jobs if job.pending(store)], store, known_problems)
    require_approval(jobs, store, approve_above)


def require_approval(jobs: Sequence[Job], store: Store, approve_above: int | None) -> None:
    """Makes a smoke run of each job that needs approval, and raises unless a person gives it at once."""
    costly = [job for job in jobs if job.model.needs_approval]
    unapproved = [] if approve_above is None else _unapproved(costly, store, approve_above)
    _withdraw_earlier_reviews(store, costly)
    if not unapproved:
        return
    reviews = {job.signature: _smoke_run(job, store, new_requests) for job, new_requests in unapproved}
    hints = dict.fromkeys(filter(None, (offline_hint(job, store) for job, _ in unapproved)))
    print(*map(describe_review, reviews.values()), *hints, sep="\n", flush=True)
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() and click.confirm("Start the full run?"):
        approve(store.smoke_runs, reviews, "at the gate")
        return
    raise UserError(
        f"paused, as {sum(count for _, count in unapproved):,} new requests need approval "
        f"(run.approve_above is {approve_above:,}).\n"
        "Nothing is wrong, though DVC reports every pause as an error. If the answers above look right:\n"
        "  1. run `ocrlab approve`\n  2. run the same command again"
    )


def waiting(reviews: Records[Review]) -> dict[str, Review]:
    """Returns the reviews that wait for a person in this workspace."""
    here = workspace.identity()
    return {
        name: review for name, review in reviews.all().items() if review.waiting and review.workspace == here
    }


def approve(reviews: Records[Review], chosen: dict[str, Review], how: str) -> None:
    login = None
    with suppress(KeyError, OSError):  # a container's user may have no name
        login = getuser()
    consent = Consent(login, datetime.now(UTC).isoformat(timespec="seconds"), how)
    for name, review in chosen.items():
        reviews.set(name, replace(review, waiting=False, approval=consent))


def describe_review(review: Review) -> str:
    from tabulate import tabulate

    title = f"{review.model} on {review.benchmark}"
    if review.said:
        return f"{title}: {_shown(review.said)}"
    table = tabulate(review.rows, ["label", "answer", "flags"], disable_numparse=True)
    estimate = f"The full run: {review.left:,} more requests, about {duration(review.seconds)}."
    return "\n".join([title, table, estimate, *review.warnings, *review.changes]) + "\n"


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def _preflight(jobs: list[Job], store: Store, known_problems: Sequence[str]) -> None:
    live = [job for job in jobs if isinstance(job.model, LiveModel)]
    # A lone model is about to be loaded anyway, and nothing runs before it.
    problems = find_problems(live, loading=len(live) > 1)
    for job in jobs:
        if isinstance(job.model, RecordedModel):
            try:
                complete(job, store)
            except UserError as error:
                problems.append(f"{job.title}: {error}")
    refuse("preflight", [*problems, *known_problems])


def _unapproved(jobs: list[Job], store: Store, approve_above: int) -> list[tuple[Job, int]]:
    """Lists the jobs that need approval, with their new requests. The limit is on each model's sum."""
    found = []
    totals: Counter[str] = Counter()
    for job in {job.signature: job for job in jobs}.values():
        count = len(job.pending(store))
        if review := store.smoke_runs.get(job.signature):
            # A job that has since been run under a higher limit has nothing left to approve.
            if review.approval or (review.left and not count):
                continue
            count = max(count, review.new_requests)
        if count:
            found.append((job, count))
            totals[job.model_name] += count
    return [(job, count) for job, count in found if totals[job.model_name] > approve_above]


def _withdraw_earlier_reviews(store: Store, jobs: list[Job]) -> None:
    """Keeps earlier smoke runs of these models and benchmarks from being approved with their successors."""
    runs = {(str(Path.cwd()), job.benchmark, job.model_name) for job in jobs}
    for name, review in waiting(store.smoke_runs).items():
        if (review.folder, review.benchmark, review.model) in runs:
            store.smoke_runs.set(name, replace(review, waiting=False))


def _smoke_run(job: Job, store: Store, new_requests: int) -> Review:
    """Asks for a few answers, and leaves a review of them waiting in the store."""
    review = Review(
        job.benchmark,
        job.model_name,
        job.request.conditions,
        waiting=False,
        new_requests=new_requests,
        images=len(set(job.keys)),
    )
    # This is recorded first, so that the smoke run's own answers can't bring the job under the limit.
    store.smoke_runs.set(job.signature, review)
    few = job.only(stratified(job.samples, SMOKE_SAMPLES))
    answers = complete(few, store, end="smoke run done")
    prompt, left = job.request.settings.get("prompt"), len(job.pending(store))
    rows = []
    for sample, answer in zip(few.samples, answers, strict=True):
        flags = {*flag_answer(answer.text, sample.text, prompt), *answer.reply_flags} - job.expected_flags
        said = _clipped(answer.error or answer.text, _ANSWER_COLUMNS)
        rows.append([_clipped(sample.text, _LABEL_COLUMNS), said, ", ".join(sorted(flags))])
    setup = store.setups.get(answers[-1].setup or "")
    assert setup
    review = replace(
        review,
        waiting=True,
        rows=rows,
        left=left,
        seconds=left * fmean(answer.latency or 0 for answer in answers) / (setup.concurrency * setup.nodes),
        changes=_changes(review, store),
        warnings=[warning.text() for warning in setup_warnings(job, setup)] + _loop_advice(job, answers),
    )
    store.smoke_runs.set(job.signature, review)
    return review


def _loop_advice(job: Job, answers: list[Answer]) -> list[str]:
    """Says how much of the smoke run's time went on text that `cut_loops` would have cut off."""
    if not isinstance(job.model, ServedModel) or "cut_loops" in job.request.settings:
        return []
    looping = [(answer, end) for answer in answers if (end := loop_end(answer.text))]
    saved = sum((answer.latency or 0) * (1 - end / len(answer.text)) for answer, end in looping)
    if not saved or (share := saved / sum(answer.latency or 0 for answer in answers)) < _WORTH_CUTTING:
        return []
    return [
        f"{len(looping)} of {len(answers)} answers loop. `cut_loops: true` on the benchmark "
        f"would end them early, and save about {share:.0%} of the time."
    ]


def _changes(review: Review, store: Store) -> list[str]:
    """Says what differs from the last approved run of this model and benchmark, else of either."""
    approved = [it for it in reversed(store.smoke_runs.all().values()) if it.approval]
    same_benchmark = [it for it in approved if it.benchmark == review.benchmark]
    same_model = [it for it in approved if it.model == review.model]
    nearest = [it for it in same_benchmark if it.model == review.model] or same_benchmark or same_model
    if not nearest:
        return ["No earlier run was approved."]
    last = nearest[0]
    before, now = (Conditions(it.conditions, images=it.images) for it in (last, review))
    lines = [f"  {change.name}: {_value(change.a)} -> {_value(change.b)}" for change in before.changes(now)]
    return [
        f"Changed since the last approved run ({last.model} on {last.benchmark}):",
        *(lines or ["  the images"]),
    ]


def _value(value: object) -> str:
    return "not set" if value is None else _shown(str(value))


def _clipped(text: str, columns: int) -> str:
    """Cuts a text to so many columns of a terminal, of which a Chinese character takes two."""
    shown = _shown(text)
    widths = list(accumulate(2 if east_asian_width(character) in "WF" else 1 for character in shown))
    return shown if not widths or widths[-1] <= columns else shown[: bisect_right(widths, columns - 1)] + "…"


def _shown(text: str) -> str:
    """Returns one line, in which a model's control characters cannot drive the terminal."""
    if len(text) > _SHOWN_CHARACTERS:
        text = text[:_SHOWN_CHARACTERS] + "…"
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
