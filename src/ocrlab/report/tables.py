"""These functions lay each command's findings out as headings, sentences and tables."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress
from statistics import fmean, stdev
from typing import TYPE_CHECKING

from ocrlab.analysis.ablation.effects import Effects
from ocrlab.analysis.check import Checked, Judgement, overall
from ocrlab.analysis.compare import Comparison
from ocrlab.analysis.cost import cost_of
from ocrlab.analysis.sensitivity import Sensitivity
from ocrlab.analysis.stats.intervals import ALPHA, may_be_unbounded
from ocrlab.analysis.stats.significance import Difference
from ocrlab.analysis.stats.tally import samples_behind
from ocrlab.records import Change, Result
from ocrlab.report.leaderboard import cost_table
from ocrlab.report.numbers import counted, on_part, p_value, percent, points, signed, span
from ocrlab.report.strings import Strings
from ocrlab.report.summary import setting_text
from ocrlab.report.terminal import Heading, Passage, TextTable, excerpts
from ocrlab.report.why import gap_sentence, slice_sentence
from ocrlab.scoring.metric import Metric

if TYPE_CHECKING:  # importing it would load all of inference
    from ocrlab.analysis.ablation.experiments import Experiment
    from ocrlab.analysis.ablation.stopping import StoppedAblation

_DIFFERENCE_HEADERS = ["difference", "95% interval", "p (Holm)", "gained", "lost", "verdict"]
_METRIC_HEADERS = ["metric", "A", "B", *_DIFFERENCE_HEADERS]


def comparison_blocks(comparisons: Sequence[Comparison]) -> Iterator[Passage]:
    for comparison in comparisons:
        yield Heading(f"{comparison.benchmark}: A = {comparison.a}, B = {comparison.b}")
        if comparison.differences:
            yield gap_sentence(comparison, Strings("en"))
            yield from _causes(comparison)
        yield from _conditions(comparison)
        if comparison.differences:
            yield from _statistics(comparison)
    yield from _legend(comparisons)


def overview_blocks(comparisons: Sequence[Comparison]) -> Iterator[Passage]:
    """Lays many pairs out as one row each, on the metric that judges them."""
    for benchmark in dict.fromkeys(one.benchmark for one in comparisons):
        pairs = [one for one in comparisons if one.benchmark == benchmark]
        yield Heading(benchmark)
        rows = [[one.a, one.b, *_metric_cells(one, found)] for one in pairs for found in one.differences[:1]]
        if rows:
            yield TextTable(["run A", "run B", *_METRIC_HEADERS], rows, "lllrrrrrrr")
        yield from (gap_sentence(one, Strings("en")) for one in _against_best(pairs))
        costs = {name: cost for one in pairs for name, cost in zip((one.a, one.b), one.costs, strict=True)}
        yield cost_table("run", costs)
        yield from _pooled_conditions(pairs)
    yield from _legend(comparisons)
    yield "Name two for their causes, conditions, other metrics, slices and examples. --json has all."


def _against_best(pairs: Sequence[Comparison]) -> list[Comparison]:
    """Picks the pairs that hold the run with the best score."""
    merits = {
        name: value if found.metric.higher_is_better else -value
        for one in pairs
        for found in one.differences[:1]
        for name, value in ((one.a, found.a), (one.b, found.b))
    }
    best = max(merits, key=merits.__getitem__, default=None)
    return [one for one in pairs if one.differences and best in (one.a, one.b)]


def _causes(comparison: Comparison) -> Iterator[Passage]:
    found, t, parts = comparison.differences[0], Strings("en"), comparison.causes
    if parts and found.tested:
        rows = [
            [t.term("cause", it.cause), f"{it.a:,}", f"{it.b:,}", signed(it.delta, found.metric)]
            for it in parts
        ]
        totals = sum(it.a for it in parts), sum(it.b for it in parts)
        rows.append([t("why.all"), *(f"{total:,}" for total in totals), signed(found.delta, found.metric)])
        yield TextTable(["cause", "samples of A", "of B", f"part of Δ {found.metric.name}"], rows, "lrrr")


def _pooled_conditions(pairs: Sequence[Comparison]) -> Iterator[str]:
    names = dict.fromkeys(change.name for one in pairs for change in one.changes)
    yield f"Conditions that differ: {', '.join(names) or 'none'}."
    warned = defaultdict(list)
    for one in pairs:
        for warning in one.warnings:
            warned[warning].append(f"{one.a} and {one.b}")
    for warning, which in warned.items():
        named = "; ".join(which) if len(which) <= 3 else counted(len(which), "pair")
        yield f"Warning, for {named}: {warning.text()}"


def _legend(comparisons: Sequence[Comparison]) -> Iterator[str]:
    judged = [(one.benchmark, found) for one in comparisons for found in one.differences[:1]]
    if judged:
        yield "Differences are B − A, in points. The verdict is on B, by one metric; --metric chooses it."
    for benchmark, tests in Counter(benchmark for benchmark, found in judged if found.tested).items():
        if tests > 1:
            yield f"On {benchmark}, p allows for {tests:,} tests."


def _difference_cells(found: Difference, judges: bool = True) -> list[str]:
    return [
        signed(found.delta, found.metric),
        span(found.interval, found.metric, signed) if found.tested else "",
        p_value(found.p_holm) if judges and found.tested else "",
        f"{found.gained:,}",
        f"{found.lost:,}",
        found.verdict if judges else "",
    ]


def _metric_cells(comparison: Comparison, found: Difference) -> list[str]:
    scores = [
        on_part(percent(value, found.metric), samples, comparison.samples)
        for value, samples in zip((found.a, found.b), found.samples, strict=True)
    ]
    return [found.metric.name, *scores, *_difference_cells(found, found is comparison.differences[0])]


def _conditions(comparison: Comparison) -> Iterator[Passage]:
    if comparison.changes:
        yield TextTable(["condition", "A", "B"], [_change_cells(change) for change in comparison.changes])
    else:
        yield "No condition differs."
    if comparison.warnings:
        yield f"Warning: {' '.join(notice.text() for notice in comparison.warnings)}"


def _change_cells(change: Change) -> list[str]:
    return [
        change.name,
        *excerpts(
            *(setting_text(change.name, value) or "not set" for value in (change.a, change.b)), width=40
        ),
    ]


def _statistics(comparison: Comparison) -> Iterator[Passage]:
    yield (
        f"{counted(comparison.samples, 'sample')}, {comparison.identical:,} with identical answers."
        f" Signatures: {' and '.join(comparison.signatures)}."
    )
    yield TextTable(
        _METRIC_HEADERS, [_metric_cells(comparison, found) for found in comparison.differences], "lrrrrrrr"
    )
    yield cost_table("cost", dict(zip("AB", comparison.costs, strict=True)))
    metric, t = comparison.differences[0].metric, Strings("en")
    if sentence := slice_sentence(comparison, t):
        yield sentence
    if comparison.slices:
        rows = [
            [
                *excerpts(f"{moved.attribute}: {moved.value}", width=50),
                f"{moved.samples:,}",
                percent(moved.a, metric),
                percent(moved.b, metric),
                signed(moved.b - moved.a, metric),
                signed(moved.part, metric),
            ]
            for moved in comparison.slices
        ]
        yield TextTable(
            ["slice", "samples", "A", "B", "difference", f"part of Δ {metric.name}"], rows, "lrrrrr"
        )
    if comparison.examples:
        rows = [
            [
                "gained" if example.gained else "lost",
                t.term("cause", example.cause),
                *excerpts(": ".join(example.slice or ())),
                *excerpts(example.image, width=60),
                *excerpts(example.question or ""),
                *excerpts(example.label, example.a, example.b),
            ]
            for example in comparison.examples
        ]
        heads = ["example", "cause", "slice", "image", "question", "label", "A", "B"]
        used = [head in ("A", "B") or any(row[place] for row in rows) for place, head in enumerate(heads)]
        yield TextTable([*compress(heads, used)], [[*compress(row, used)] for row in rows])


def check_blocks(checked: Checked) -> Iterator[Passage]:
    result, manifest = checked.result, checked.result.manifest
    yield Heading(f"{result.benchmark}, {result.model}: {verdict_text(checked.judgements)}")
    yield (
        f"{counted(len(result.rows), 'sample')}, data {manifest.conditions['data'][:12]},"
        f" signature {manifest.signature}"
    )
    yield from (f"Notice: {notice.text()}" for notice in manifest.notices)
    yield TextTable(
        ["threshold", "measured", "95% interval", "verdict"],
        [_judgement_cells(one, len(result.rows)) for one in checked.judgements],
        "lrr",
    )
    for one in checked.judgements:
        if one.capped is not None:
            metric = one.threshold.metric
            yield (
                f"{metric.name}: with each sample's errors capped at its length, it is"
                f" {percent(one.capped, metric)}. A pass vouches for that rate alone:"
                " no set can rule out a rare, long loop."
            )
    for one in checked.judgements:
        if one.unsure:
            yield (
                f"{one.threshold.metric.name}: {counted(one.unsure, 'unsure field')}. The interval runs from"
                " all of them right to all of them wrong. A person can decide each in overrules.txt."
            )
    if names := [one.threshold.metric.name for one in checked.judgements if one.unseen_failures]:
        yield (
            f"{', '.join(names)}: so few samples can miss a rare answer that is blank or wholly wrong."
            " The interval allows for that."
        )


def verdict_text(judgements: list[Judgement]) -> str:
    """Words the overall verdict. A pass names the rates that it claims only as capped."""
    verdict = overall(judgements)
    capped = dict.fromkeys(one.threshold.metric.name for one in judgements if one.capped is not None)
    limits = [f"{' and '.join(capped)} capped at each sample's length"] if capped else []
    limits += dict.fromkeys(one.caveat for one in judgements if one.caveat)
    if verdict == "pass" and limits:
        return f"pass ({'; '.join(limits)})"
    if verdict == "too few samples" and any(one.hangs_on_unsure for one in judgements):
        return "undecided: it hangs on the unsure fields"
    return verdict


def _judgement_cells(judgement: Judgement, total: int) -> list[str]:
    metric, verdict = judgement.threshold.metric, str(judgement.verdict)
    if judgement.hangs_on_unsure:
        verdict = f"undecided: {counted(judgement.unsure, 'unsure field')}"
    elif verdict == "too few samples":
        verdict += f": about {judgement.needed:,} needed" if judgement.needed else ": it lies on the limit"
    sign = "≥" if metric.higher_is_better else "≤"
    return [
        f"{metric.name} {sign} {percent(judgement.threshold.limit, metric)}",
        on_part(percent(judgement.value, metric), judgement.samples, total),
        span(judgement.interval, metric),
        verdict,
    ]


def sensitivity_blocks(table: Sensitivity) -> Iterator[Passage]:
    yield Heading(f"{table.benchmark}: {table.metric.name} and (rank); * marks the setting in use")
    models = list(table.values[table.own])
    rows = [
        [
            f"{profile}, {scorer}" + (" *" if (profile, scorer) == table.own else ""),
            *(
                f"{percent(value, table.metric)} ({table.rank((profile, scorer), model)})"
                for model, value in values.items()
            ),
            "changes" if table.reversals((profile, scorer)) else "holds",
        ]
        for (profile, scorer), values in table.values.items()
    ]
    yield TextTable(["post-processing, scorer", *models, "ranking"], rows, "l" + "r" * len(models))
    changed = {setting: pairs for setting in table.values if (pairs := table.reversals(setting))}
    for (profile, scorer), pairs in changed.items():
        yield f"Under {profile}, {scorer}: {'; '.join(f'{a} passes {b}' for a, b in pairs)}."
    if not changed and len(models) > 1:
        yield f"The ranking holds under all {len(table.values)} settings."


def effects_blocks(effects: Effects) -> Iterator[Passage]:
    baseline, metrics = effects.runs[0].result, effects.metrics
    seeds = len(effects.by_seed[0]) if effects.by_seed else 1
    size = counted(len(baseline.rows) // seeds, "sample")
    yield Heading(
        f"{baseline.benchmark}, {baseline.model}: {size}" + (f", mean of {seeds} seeds" if seeds > 1 else "")
    )
    if not metrics:
        return
    first = metrics[0]
    rows = [[run.name, *(_score_cell(run.result, metric) for metric in metrics)] for run in effects.runs]
    rows[0] += [""] * (len(_DIFFERENCE_HEADERS) + 1)
    for row, found in zip(rows[1:], effects.comparisons, strict=True):
        tested = next(one for one in found.differences if one.metric.name == first.name)
        row += [*_difference_cells(tested), f"{found.samples - found.identical:,}"]
    headers = ["variant", *(metric.name for metric in metrics), f"Δ {first.name}", *_DIFFERENCE_HEADERS[1:]]
    yield TextTable([*headers, "answers changed"], rows, "l" + "r" * (len(headers) - 2) + "lr")
    yield cost_table("cost", {run.name: cost_of(run.result) for run in effects.runs})
    yield from (
        gap_sentence(it, Strings("en")) for it in effects.comparisons if it.verdict in ("better", "worse")
    )
    for found in effects.comparisons:
        if found.warnings:
            yield f"{found.b} against {found.a}: {' '.join(notice.text() for notice in found.warnings)}"
    if effects.by_seed:
        rows = [
            [
                run.name,
                percent(fmean(values), first),
                points(stdev(values), first),
                span((min(values), max(values)), first),
            ]
            for run, values in zip(effects.runs, effects.by_seed, strict=True)
        ]
        yield TextTable([f"{first.name} across seeds", "mean", "standard deviation", "range"], rows, "lrrr")
    if effects.interactions:
        rows = [
            [
                " × ".join(one.levels),
                signed(one.delta, first),
                span(one.interval, first, signed),
                p_value(one.p_holm),
                "they interact" if one.p_holm < ALPHA else "unclear",
            ]
            for one in effects.interactions
        ]
        yield TextTable(
            ["together", f"Δ {first.name} beyond the sum", "95% interval", "p (Holm)", "verdict"],
            rows,
            "lrrr",
        )


def _score_cell(result: Result, metric: Metric) -> str:
    figure = percent(result.headline[metric.name], metric)
    return on_part(figure, samples_behind(metric, result.rows), len(result.rows))


def stopped_blocks(ablation: "StoppedAblation") -> Iterator[Passage]:
    for decided in ablation.decided:
        metric = decided.metric
        yield Heading(f"{decided.benchmark}, {decided.model}: {counted(decided.samples, 'sample')}")
        rows = [
            [
                one.name,
                f"{one.samples:,}",
                percent(one.baseline, metric),
                percent(one.score, metric),
                signed(one.score - one.baseline, metric),
                span(one.interval, metric, signed),
                one.verdict,
            ]
            for one in decided.variants
        ]
        headers = [
            "variant",
            "samples",
            "baseline",
            metric.name,
            f"Δ {metric.name}",
            "95% interval",
            "verdict",
        ]
        yield TextTable(headers, rows, "lrrrrr")
        if may_be_unbounded(metric):
            yield f"{metric.name} counts no more errors in a sample than its label's length."
        for one in decided.variants:
            yield from (f"{one.name}: {notice.text()}" for notice in one.notices)
    yield (
        f"{counted(ablation.asked, 'request')} made, and {ablation.saved:,} saved."
        " Run the plan without --until-decided to record its experiments."
    )


def needs_blocks(experiments: Sequence["Experiment"]) -> Iterator[Passage]:
    rows = [
        [
            one.name,
            ", ".join(one.configured.factors) or "(baseline)",
            f"{one.requests:,}",
            "done" if one.saved else "needs inference" if one.requests else "no inference",
        ]
        for one in experiments
    ]
    yield TextTable(["experiment", "changes", "new requests", "state"], rows, "llr")
    total, rounds = sum(one.requests for one in experiments), sum(one.requests > 0 for one in experiments)
    yield f"{counted(total, 'new request')}, for {rounds} of {len(experiments)} experiments."
    yield from dict.fromkeys(note for one in experiments if not one.saved for note in _guard_notes(one))


def _guard_notes(experiment: "Experiment") -> Iterator[str]:
    params = experiment.configured.params
    for name in params.run.benchmarks:
        guards = params.benchmarks[name].guards
        if guards.stability and experiment.jobs.stability:
            readings = counted(guards.stability, "stability reading")
            yield f"{name}: the count includes {readings} of each document."
        if guards.hybrid:
            yield (
                f"{name}: {guards.hybrid} also reads the guarded fields again. The answers decide how many,"
                " so those are not counted"
                + (
                    ", and may need an approval of their own."
                    if params.models[guards.hybrid].needs_approval
                    else "."
                )
            )
