"""Says what a run's answers cost, in time, tokens and money, and how many of them were wasted."""

from dataclasses import dataclass
from statistics import median

from ocrlab.analysis.causes import LOOP_FLAGS
from ocrlab.records import Result

COST_COLUMNS = ["flags", "latency", "error"]  # all that `cost_of` reads of a row


@dataclass(frozen=True)
class Cost:
    """Holds the cost of one sample. None stands for what is not known."""

    latency: float | None  # the median, in seconds
    prompt_tokens: float | None  # the mean
    output_tokens: float | None
    money_per_1000: float | None
    cut_off: float | None  # this and the next two are shares of all samples
    looping: float
    refused: float
    at_least: bool = False  # the server left some answers uncounted, so tokens and money may be higher


def cost_of(result: Result) -> Cost:
    rows, measured, samples = result.rows, result.manifest.engineering, result.manifest.data.samples
    latencies = [row["latency"] for row in rows if row.get("latency") is not None and not row.get("error")]
    flags = [row["flags"] for row in rows if row["flags"]]
    cut_off = sum("truncated" in own for own in flags)
    return Cost(
        latency=median(latencies) if latencies else None,
        prompt_tokens=None if measured.prompt_tokens is None else measured.prompt_tokens / samples,
        output_tokens=None if measured.output_tokens is None else measured.output_tokens / samples,
        money_per_1000=result.money_per_1000,
        cut_off=None if measured.truncation_unknown and not cut_off else cut_off / len(rows),
        looping=sum(not LOOP_FLAGS.isdisjoint(own) for own in flags) / len(rows),
        refused=sum("refusal" in own for own in flags) / len(rows),
        at_least=measured.truncation_unknown > 0,
    )
