"""The smoke run: a few answers for a person to read before the long work."""

from datetime import timedelta
from statistics import fmean

from ocrlab._util.files import Row
from ocrlab.data.subset import stratified
from ocrlab.inference import reviews
from ocrlab.inference.export import reply_flags
from ocrlab.inference.job import Job
from ocrlab.inference.runner import complete
from ocrlab.inference.setups import setup_warnings
from ocrlab.inference.store import Store
from ocrlab.scoring.flags import flag_answer

SAMPLES = 20
_SHOWN_CHARACTERS = 200


def run_smoke(job: Job, store: Store, new_requests: int) -> None:
    """Leaves a review waiting in the store."""
    facts: Row = {"new_requests": new_requests, "images": len(set(job.keys))}
    # Recorded first: the smoke run's own answers must not bring the job under the limit.
    reviews.open_review(store, "review", job.signature, job, facts, ready=False)
    few = job.only(stratified(job.samples, SAMPLES))
    answers = complete(few, store, end="smoke run done")
    prompt, left = job.request.settings.get("prompt"), len(job.pending(store))
    rows = []
    for sample, answer in zip(few.samples, answers, strict=True):
        flags = {*flag_answer(answer["text"], sample.text, prompt), *reply_flags(answer)} - job.expected_flags
        rows.append([shown(sample.text), shown(answer["error"] or answer["text"]), ", ".join(sorted(flags))])
    setup = store.record("setup", answers[-1]["setup"])
    slots = setup["concurrency"] * setup.get("nodes", 1)
    facts |= {
        "rows": rows,
        "left": left,
        "seconds": left * fmean(answer["latency"] for answer in answers) / slots,
        "changes": _changes(job, reviews.last_approved(store, job)),
        "warnings": [it.text() for it in setup_warnings(setup, job.request.settings["options"])],
    }
    reviews.open_review(store, "review", job.signature, job, facts)


def describe_review(review: Row) -> str:
    from tabulate import tabulate

    table = tabulate(review["rows"], ["label", "answer", "flags"], disable_numparse=True)
    estimate = f"The full run: {review['left']:,} more requests, about {duration(review['seconds'])}."
    lines = [f"{review['model']} on {review['benchmark']}", table, estimate]
    return "\n".join(lines + review["warnings"] + review["changes"]) + "\n"


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def shown(text: str) -> str:
    """One line, in which a model's control characters cannot drive the terminal."""
    cut = text[:_SHOWN_CHARACTERS] + "…" * (len(text) > _SHOWN_CHARACTERS)
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in cut)


def _changes(job: Job, last: Row | None) -> list[str]:
    if last is None:
        return ["No earlier run was approved."]
    before = last["conditions"] | {"images": last["images"]}
    now = job.request.conditions | {"images": len(set(job.keys))}
    changed = [name for name in before | now if before.get(name) != now.get(name)]
    lines = [f"Changed since the last approved run ({last['model']} on {last['benchmark']}):"]
    lines += [f"  {name}: {_value(before.get(name))} -> {_value(now.get(name))}" for name in changed]
    return lines if changed else [*lines, "  the images"]


def _value(value: object) -> str:
    return "not set" if value is None else shown(str(value))
