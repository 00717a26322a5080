"""This redacts what gets passed on under `report.summary_only`.

All text is private unless a list here names it, so a new condition or notice is withheld by default.
"""

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ocrlab._util.hashing import hash_json
from ocrlab.analysis.slices import LABEL_LENGTH
from ocrlab.notices import Value
from ocrlab.records import Change, Notice, Result

if TYPE_CHECKING:
    from ocrlab.analysis.ablation.plan import Plan
    from ocrlab.analysis.compare import Comparison

# Text that we or a server wrote. Any other text, such as a prompt or a path, may quote the user's documents.
_SHAREABLE = {
    "backend", "catalogue.backend", "catalogue.tag", "data", "data.fingerprint", "data.whole_fingerprint",
    "digest", "endpoint", "evaluator", "identity.digest", "identity.quantisation", "identity.server",
    "identity.server_version", "layout", "lock_hash", "ocrlab", "postprocess", "prompt_hash", "scorer",
    "scored_with", "server_version", "signature", "tag", "task", "weights",
}  # fmt: skip
# The blanks of notices that name a run, a model, a metric or a setting.
_SHAREABLE_BLANKS = {
    "no_answer_changed.names", "no_score_changed.names", "one_side.names", "option_ignored.name",
    "option_overridden.name", "option_overridden.section", "other_data.a", "other_data.b",
    "other_models.names", "run", "metric",
}  # fmt: skip


def setting_text(name: str, value: Any, summary_only: bool = False) -> str | None:
    """Writes a manifest's value as text, or returns None if it is not set."""
    value = _redact_setting(name, value) if summary_only else value
    if value is None or value in ([], {}):
        return None
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def redact_notice(notice: Notice) -> Notice:
    """Replaces a notice's free text with a hash, or the whole of one that has nothing else."""

    def redacted(blank: str, value: Value) -> Value:
        named = blank in _SHAREABLE_BLANKS or f"{notice.code}.{blank}" in _SHAREABLE_BLANKS
        return value if named or str(value).lstrip("-").replace(".", "", 1).isdecimal() else _hashed(value)

    if notice.code == "text":
        return Notice("withheld", {blank: value for blank, value in notice.values.items() if blank == "run"})
    return replace(notice, values={blank: redacted(blank, value) for blank, value in notice.values.items()})


def redact_notices(result: Result) -> Result:
    """Redacts a result for the forms that show only its figures and notices."""
    notices = [redact_notice(notice) for notice in result.manifest.notices]
    return replace(result, manifest=replace(result.manifest, notices=notices))


def redact_comparison(comparison: "Comparison") -> "Comparison":
    """Drops the examples and the attributes' slices, and hashes the private conditions."""
    return replace(
        comparison,
        changes=[
            Change(it.name, _redact_setting(it.name, it.a), _redact_setting(it.name, it.b))
            for it in comparison.changes
        ],
        warnings=[redact_notice(notice) for notice in comparison.warnings],
        slices=[moved for moved in comparison.slices if moved.attribute == LABEL_LENGTH],
        examples=[],
    )


def redact_plan(plan: "Plan") -> "Plan":
    """Names a factor's private values by their place, as variants are otherwise named after them."""
    factors = dict(plan.sweep or plan.grid or {})
    for factor, values in factors.items():
        if isinstance(values, list) and any(_is_private(factor.rpartition(".")[2], it) for it in values):
            factors[factor] = {f"value{place}": value for place, value in enumerate(values, 1)}
    return plan.model_copy(update={"sweep" if plan.sweep else "grid": factors or None})


def _is_private(name: str, value: Any) -> bool:
    return bool(value) and not isinstance(value, int | float) and name not in _SHAREABLE


def _redact_setting(name: str, value: Any) -> Any:
    return _hashed(value) if _is_private(name, value) else value


def _hashed(value: Any) -> str:
    return f"#{hash_json(value)[:8]}"
