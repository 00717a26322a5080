"""These functions give what the commands print with `--json`. Rates are fractions, as in metrics.json."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from ocrlab.analysis.ablation.effects import Effects
from ocrlab.analysis.causes import CAUSES
from ocrlab.analysis.check import Checked, overall
from ocrlab.analysis.compare import Comparison
from ocrlab.analysis.cost import cost_of
from ocrlab.analysis.sensitivity import Sensitivity
from ocrlab.analysis.stats.significance import Difference
from ocrlab.report.strings import Strings
from ocrlab.report.why import gap_sentence

if TYPE_CHECKING:
    from ocrlab.analysis.ablation.stopping import StoppedAblation
    from ocrlab.report.board import Board


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    found = asdict(comparison)
    del found["differences"]
    found["warnings"] = [notice.text() for notice in comparison.warnings]
    found["why"] = gap_sentence(comparison, Strings("en")) if comparison.differences else None
    metrics = {one.metric.name: _difference_json(one) for one in comparison.differences}
    return found | {"metric": next(iter(metrics), None), "verdict": comparison.verdict, "metrics": metrics}


def _difference_json(found: Difference) -> dict[str, Any]:
    names = "a", "b", "delta", "interval", "test", "p", "p_holm", "gained", "lost", "samples", "verdict"
    return {name: getattr(found, name) for name in names}


def board_json(board: "Board") -> list[dict[str, Any]]:
    """Gives a benchmark's models, best first."""
    return [
        {
            "model": (model := one.result.model),
            "rank": one.rank,
            "tied_with": one.tied_with,
            "samples": len(one.result.rows),
            "metrics": one.result.headline,
            "intervals": one.intervals,
            "official": bool(one.result.official),
            "causes": {cause: board.losses[model].count(cause) for cause in CAUSES if board.losses},
            "cost": asdict(board.costs[model]),
            "signature": one.result.signature,
            "notices": [note for note, models in board.notes.items() if model in models],
        }
        for one in board.standings
    ]


def check_json(checked: Checked) -> dict[str, Any]:
    metrics = {
        one.threshold.metric.name: {
            "limit": one.threshold.limit,
            "value": one.value,
            "capped": one.capped,
            "samples": one.samples,
            "interval": one.interval,
            "verdict": one.verdict,
            "samples_needed": one.needed,
            "unsure": one.unsure,
            "hangs_on_unsure": one.hangs_on_unsure,
            "caveat": one.caveat,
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


def sensitivity_json(table: Sensitivity) -> dict[str, Any]:
    settings = [
        {
            "postprocess": setting[0],
            "scorer": setting[1],
            "values": values,
            "reversals": table.reversals(setting),
        }
        for setting, values in table.values.items()
    ]
    holds = not any(setting["reversals"] for setting in settings)
    return {"metric": table.metric.name, "ranking_holds": holds, "settings": settings}


def effects_json(effects: Effects) -> dict[str, Any]:
    baseline = effects.runs[0].result
    return {
        "benchmark": baseline.benchmark,
        "model": baseline.model,
        "scores": {run.name: run.result.headline for run in effects.runs},
        "costs": {run.name: asdict(cost_of(run.result)) for run in effects.runs},
        "comparisons": [
            comparison_json(replace(comparison, examples=[])) for comparison in effects.comparisons
        ],
        "by_seed": {run.name: values for run, values in zip(effects.runs, effects.by_seed, strict=False)},
        "interactions": [vars(one) for one in effects.interactions],
    }


def stopped_json(ablation: "StoppedAblation") -> dict[str, Any]:
    decided = [
        vars(one)
        | {
            "metric": one.metric.name,
            "variants": [
                vars(it) | {"notices": [notice.text() for notice in it.notices]} for it in one.variants
            ],
        }
        for one in ablation.decided
    ]
    return {"decided": decided, "requests_made": ablation.asked, "requests_saved": ablation.saved}
