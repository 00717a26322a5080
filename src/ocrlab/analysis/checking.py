"""A workspace's scores against its thresholds, and the record of that."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ocrlab.analysis.acceptance import Judgement, Threshold, judge, overall, read_thresholds
from ocrlab.analysis.document import Block, Heading, Table, counted, score, span
from ocrlab.errors import UserError
from ocrlab.params import Params, chosen
from ocrlab.pipeline.freshness import refuse_stale
from ocrlab.pipeline.results import load_result
from ocrlab.records import Result
from ocrlab.tasks import get_task


class Checked(NamedTuple):
    result: Result
    judgements: list[Judgement]


def check_workspace(params: Params, benchmarks: Sequence[str], models: Sequence[str]) -> list[Checked]:
    checked = []
    names = chosen("benchmark", benchmarks, params.run.benchmarks)
    for name in names:
        entry, place = params.benchmarks[name], f"params.yaml: benchmarks.{name}.thresholds"
        if thresholds := read_thresholds(place, get_task(entry.task), entry.thresholds or {}):
            results = [load_result(name, model) for model in chosen("model", models, params.run.models)]
            refuse_stale(params, results)
            checked += [Checked(result, [_judged(one, result) for one in thresholds]) for result in results]
        elif benchmarks:
            raise _no_thresholds(name)
    if not checked:
        raise _no_thresholds(names[0])
    return checked


def _no_thresholds(benchmark: str) -> UserError:
    return UserError(
        f"nothing to check. In params.yaml, give benchmarks.{benchmark} `thresholds`, such as `cer: 2%`."
    )


def _judged(threshold: Threshold, result: Result) -> Judgement:
    if not (judgement := judge(threshold, result.rows)):
        raise UserError(f"{threshold.metric.name} was not computed for {result.model} on {result.benchmark}.")
    return judgement


def check_blocks(checked: Checked) -> Iterator[Block]:
    result, manifest = checked.result, checked.result.manifest
    yield Heading(f"{result.benchmark}, {result.model}: {overall(checked.judgements)}")
    yield (
        f"{counted(len(result.rows), 'sample')}, data {manifest.conditions['data'][:12]},"
        f" signature {manifest.signature}"
    )
    yield from (f"Notice: {notice.text()}" for notice in manifest.notices)
    yield Table(
        ["threshold", "measured", "95% interval", "verdict"],
        [_cells(one) for one in checked.judgements],
        "lrr",
    )
    if names := [one.threshold.metric.name for one in checked.judgements if one.unseen_failures]:
        yield (
            f"{', '.join(names)}: so few samples can miss a rare answer that is blank or wholly wrong."
            " The interval allows for that, so even a perfect record would not pass."
        )


def _cells(judgement: Judgement) -> list[str]:
    metric, verdict = judgement.threshold.metric, str(judgement.verdict)
    if verdict == "too few samples":
        verdict += f": about {judgement.needed:,} needed" if judgement.needed else ": it lies on the limit"
    return [
        f"{metric.name} {'≥' if metric.higher_is_better else '≤'} {score(metric, judgement.threshold.limit)}",
        score(metric, judgement.value),
        span(metric, judgement.interval),
        verdict,
    ]


def check_json(checked: Checked) -> dict[str, Any]:
    metrics = {
        one.threshold.metric.name: {
            "limit": one.threshold.limit,
            "value": one.value,
            "interval": one.interval,
            "verdict": one.verdict,
            "samples_needed": one.needed,
        }
        for one in checked.judgements
    }
    manifest = checked.result.manifest.to_json()
    about = {key: manifest[key] for key in ("benchmark", "model", "signature", "exceptions")}
    return about | {
        "samples": len(checked.result.rows),
        "verdict": overall(checked.judgements),
        "metrics": metrics,
    }
