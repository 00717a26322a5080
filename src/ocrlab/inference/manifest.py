"""A run's manifest. `conditions` is flat, and holds all that may move a score; the rest is for the record."""

from dataclasses import asdict
from statistics import fmean, median, quantiles

from ocrlab._util.files import Row
from ocrlab._util.hashing import hash_bytes
from ocrlab.inference.export import retry_round
from ocrlab.inference.identities import entry_hash
from ocrlab.inference.job import Job
from ocrlab.inference.setups import describe_software, setup_warnings
from ocrlab.inference.store import Answer, Store
from ocrlab.records import Manifest, Notice, from_json


def run_manifest(job: Job, data: Row, answers: list[Answer], store: Store) -> Manifest:
    request = job.request
    names = sorted({answer["setup"] for answer in answers if "setup" in answer})
    setups = {name: store.record("setup", name) for name in names}
    conditions = {"data": data["fingerprint"], "min_side": data["min_side"], **request.conditions}
    if job.model.generative:  # batching changes a server's arithmetic
        levels = sorted({setup["concurrency"] for setup in setups.values()})
        conditions["concurrency"] = levels[0] if len(levels) == 1 else ", ".join(map(str, levels))
    prompt = request.settings.get("prompt")
    notices = _model_notices(job, list(setups.values())) + _answer_notices(data, answers)
    stored = {
        "benchmark": job.benchmark,
        "model": job.model_name,
        "conditions": conditions,
        "data": data,
        "catalogue": job.model.model_dump(include={"backend", "tag", "revision"}, exclude_none=True),
        "identity": asdict(request.identity),
        "source": job.model.source,
        "prompt_hash": hash_bytes(prompt.encode()) if prompt else None,
        **describe_software(),
        "setups": setups,
        "approvals": _approvals(job, store),
        "engineering": _engineering(answers),
        "store": {
            "request": request.signature,
            "job": job.signature,
            "entry": entry_hash(job.model),
            "retry_round": retry_round(store, request.signature),
        },
    }
    return from_json(Manifest, stored).with_notices(notices)


def _approvals(job: Job, store: Store) -> list[Row]:
    reviews = {
        "the smoke run": store.record("review", job.signature),
        "a streak of failures": store.record("streak", job.request.signature),
    }
    own = [{"of": what, **it["approval"]} for what, it in reviews.items() if it and "approval" in it]
    return own + [it for it in store.record("approvals", job.signature) or [] if it not in own]


def _model_notices(job: Job, setups: list[Row]) -> list[Notice]:
    identity, found = job.request.identity, []
    if not identity.verified:
        found.append(Notice("unverified"))
    found += job.request.notices
    for setup in setups if job.model.generative else ():
        found += setup_warnings(setup, job.request.settings["options"])
        if (share := setup["gpu_share"]) is None:
            found.append(Notice("gpu_unknown"))
        elif share < 1:
            found.append(Notice("gpu_share", {"share": int(share * 100)}))
        if setup["other_models"]:
            found.append(Notice("other_models", {"names": ", ".join(setup["other_models"])}))
    return list(dict.fromkeys(found))


def _answer_notices(data: Row, answers: list[Answer]) -> list[Notice]:
    counts = {
        "converted": data["converted_images"],
        "failed": sum(it["error"] is not None for it in answers),
        "repeat_guard": _flagged(answers, "repeat_guard"),
        "missing": _flagged(answers, "missing"),
    }
    return [Notice(code, {"count": count}) for code, count in counts.items() if count]


def _flagged(answers: list[Answer], flag: str) -> int:
    return sum(flag in answer["flags"] for answer in answers)


def _engineering(answers: list[Answer]) -> Row:
    answered = [answer for answer in answers if answer["error"] is None]
    latencies = [answer["latency"] for answer in answered if answer["latency"] is not None]
    return {
        "latency_mean": fmean(latencies) if latencies else None,
        "latency_median": median(latencies) if latencies else None,
        "latency_p95": _p95(latencies),
        "prompt_tokens": _total(answers, "prompt_tokens"),
        "output_tokens": _total(answers, "output_tokens"),
        "retries": sum(len(answer["attempts"]) for answer in answers),
        "failures": len(answers) - len(answered),
        "empty": sum(not answer["text"].strip() for answer in answered),
        "truncated": sum(answer["truncated"] is True for answer in answers),
        "truncation_unknown": sum(answer["truncated"] is None for answer in answered),
    }


def _p95(values: list[float]) -> float | None:
    return quantiles(values, n=20, method="inclusive")[-1] if len(values) > 1 else max(values, default=None)


def _total(answers: list[Answer], name: str) -> int | None:
    counts = [answer[name] for answer in answers if answer[name] is not None]
    return sum(counts) if counts else None
