"""Builds a run's manifest, and the setups in it: what answers were made with, beyond their request."""

import subprocess
import sys
from pathlib import Path
from statistics import fmean, median, quantiles
from typing import TypedDict

import ocrlab
from ocrlab import workspace
from ocrlab._util.hashing import hash_bytes, hash_file, hash_json
from ocrlab.backends.base import Placement
from ocrlab.backends.http import ServedModel
from ocrlab.inference.job import Job, entry_hash
from ocrlab.inference.store import Store
from ocrlab.records import (
    Answer,
    Approval,
    Conditions,
    DataFacts,
    Engineering,
    Manifest,
    Notice,
    Setup,
    StoreKeys,
)


class _Software(TypedDict):
    ocrlab: str
    lock_hash: str | None
    packages_hash: str


def run_manifest(job: Job, data: DataFacts, answers: list[Answer], store: Store) -> Manifest:
    request = job.request
    names = sorted({answer.setup for answer in answers if answer.setup})
    setups = {name: setup for name in names if (setup := store.setups.get(name))}
    conditions = Conditions({"data": data.fingerprint, "min_side": data.min_side, **request.conditions})
    if data.pdf_side:
        conditions["pdf_side"] = data.pdf_side
    if job.model.generative:  # batching changes a server's arithmetic
        levels = sorted({setup.concurrency for setup in setups.values()})
        conditions["concurrency"] = levels[0] if len(levels) == 1 else ", ".join(map(str, levels))
    prompt, answered_by = request.settings.get("prompt"), _answered_by(job, answers)
    return Manifest(
        job.benchmark,
        job.model_name,
        conditions,
        data,
        request.identity,
        catalogue=job.model.model_dump(include={"backend", "tag", "revision"}, exclude_none=True),
        source=job.model.source,
        prompt_hash=hash_bytes(prompt.encode()) if prompt else None,
        **_software(),
        setups=setups,
        approvals=_approvals(job, store),
        notices=_model_notices(job, list(setups.values()), answered_by) + _answer_notices(data, answers),
        engineering=_engineering(answers),
        answered_by=answered_by,
        store=StoreKeys(
            request.signature, job.signature, entry_hash(job.model), store.retry_round(request.signature)
        ),
    )


def describe_setup(placement: Placement, concurrency: int) -> Setup:
    gpu, driver = _nvidia() if placement.on_this_machine and placement.gpu_share != 0 else (None, None)
    return Setup(
        concurrency,
        gpu_share=placement.gpu_share,
        context_length=placement.context_length,
        other_models=placement.other_models,
        ignored_options=placement.ignored_options,
        gpu=gpu,
        driver=driver,
        kv_cache_type=placement.kv_cache_type,
        unsent_options=placement.unsent_options,
        **_software(),
    )


def setup_warnings(job: Job, setup: Setup) -> list[Notice]:
    """Lists where the server did not do as it was asked."""
    warnings = [Notice("option_ignored", {"name": name}) for name in setup.ignored_options]
    asked, given = job.request.settings.get("options", {}).get("num_ctx"), setup.context_length
    if asked and given and given < asked:
        warnings.append(Notice("context", {"given": given, "asked": asked}))
    return warnings


def _approvals(job: Job, store: Store) -> list[Approval]:
    reviews = {
        "the smoke run": store.smoke_runs.get(job.signature),
        "a streak of failures": store.streaks.get(job.request.signature),
    }
    consents = {what: review.approval for what, review in reviews.items() if review and review.approval}
    own = [Approval(what, consent.by, consent.at, consent.how) for what, consent in consents.items()]
    return list(dict.fromkeys(own + (store.approvals.get(job.signature) or [])))


def _answered_by(job: Job, answers: list[Answer]) -> list[str]:
    """Lists the models that the replies name, each with its provider, where no digest proves the weights."""
    if job.request.identity.verified or not isinstance(job.model, ServedModel):
        return []
    replies = (it.raw for it in answers if isinstance(it.raw, dict) and it.raw.get("model"))
    return sorted(
        {" at ".join(str(raw[key]) for key in ("model", "provider") if raw.get(key)) for raw in replies}
    )


def _model_notices(job: Job, setups: list[Setup], answered_by: list[str]) -> list[Notice]:
    identity, found = job.request.identity, []
    if not identity.verified:
        found.append(Notice("unverified"))
    # A server that we know has had its listing checked, and may answer under an alias.
    tag = job.model.tag if isinstance(job.model, ServedModel) and not identity.server else ""
    if len(answered_by) > 1 or any(tag not in name for name in answered_by):
        found.append(Notice("answered_by", {"names": ", ".join(answered_by)}))
    found += job.request.notices
    for setup in setups if job.model.generative else ():
        found += setup_warnings(job, setup)
        if (share := setup.gpu_share) is None:
            found.append(Notice("gpu_unknown"))
        elif share < 1:
            found.append(Notice("gpu_share", {"share": int(share * 100)}))
        if setup.other_models:
            found.append(Notice("other_models", {"names": ", ".join(setup.other_models)}))
    return list(dict.fromkeys(found))


def _answer_notices(data: DataFacts, answers: list[Answer]) -> list[Notice]:
    counts = {
        "converted": data.converted_images,
        "failed": sum(answer.error is not None for answer in answers),
        "repeat_guard": sum("repeat_guard" in answer.flags for answer in answers),
        "loop_cut": sum("loop_cut" in answer.flags for answer in answers),
        "only_thinking": sum(answer.only_thinking for answer in answers),
        "thinking": sum("thinking" in answer.flags and not answer.only_thinking for answer in answers),
        "empty_truncated": sum(
            bool(it.truncated) and not (it.text.strip() or it.only_thinking) for it in answers
        ),
        "missing": sum("missing" in answer.flags for answer in answers),
    }
    return [Notice(code, {"count": count}) for code, count in counts.items() if count]


def _engineering(answers: list[Answer]) -> Engineering:
    answered = [answer for answer in answers if answer.error is None]
    latencies = [answer.latency for answer in answered if answer.latency is not None]
    return Engineering(
        latency_mean=fmean(latencies) if latencies else None,
        latency_median=median(latencies) if latencies else None,
        latency_p95=_p95(latencies),
        prompt_tokens=_total([answer.prompt_tokens for answer in answers]),
        output_tokens=_total([answer.output_tokens for answer in answers]),
        retries=sum(len(answer.attempts) for answer in answers),
        failures=len(answers) - len(answered),
        empty=sum(not answer.text.strip() for answer in answered),
        truncated=sum(answer.truncated is True for answer in answers),
        truncation_unknown=sum(answer.truncated is None for answer in answered),
    )


def _p95(values: list[float]) -> float | None:
    return quantiles(values, n=20, method="inclusive")[-1] if len(values) > 1 else max(values, default=None)


def _total(counts: list[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _software() -> _Software:
    """Returns our version, and hashes of the dependency lock that came with it and of what is installed."""
    lock = workspace.template() / "requirements.txt"
    installed = {found.name for folder in sys.path for found in Path(folder).glob("*.dist-info")}
    return {
        "ocrlab": ocrlab.__version__,
        "lock_hash": hash_file(lock) if lock.is_file() else None,
        "packages_hash": hash_json(sorted(installed)),
    }


def _nvidia() -> tuple[str | None, str | None]:
    command = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        lines = subprocess.run(command, capture_output=True, text=True, timeout=10, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return None, None
    cards = [line.rpartition(", ") for line in lines.splitlines()]
    return (", ".join(name for name, _, _ in cards), cards[0][2]) if cards else (None, None)
