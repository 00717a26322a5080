"""This redacts what gets passed on under `report.summary_only`.

All text is private unless a list here names it, so a new condition or notice is withheld by default.
"""

import json
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ocrlab._util.hashing import hash_json
from ocrlab.analysis.slices import LABEL_LENGTH
from ocrlab.notices import Value
from ocrlab.records import Change, Notice, Result

if TYPE_CHECKING:
    from ocrlab.analysis.ablation.plan import Plan
    from ocrlab.analysis.compare import Comparison
    from ocrlab.analysis.history import Entry, History

# Text that we or a server wrote. Any other text, such as a prompt or a path, may quote the user's documents.
_SHAREABLE = {
    "backend", "catalogue.backend", "catalogue.tag", "data", "data.fingerprint", "data.whole_fingerprint",
    "digest", "endpoint", "evaluator", "identity.digest", "identity.quantisation", "identity.server",
    "identity.server_version", "layout", "lock_hash", "ocrlab", "postprocess", "prompt_hash", "scorer",
    "scored_with", "model", "server_version", "signature", "tag", "task", "weights", "captions", "overrules",
}  # fmt: skip
# What a report on public data shows besides, with all that lies below each name.
_PUBLIC = (
    "prompt", "system", "json_schema", "options", "source", "catalogue", "data", "identity", "setups",
    "approvals.at", "approvals.of", "approvals.how",
)  # fmt: skip
_LOGIN = re.compile(r"(?i)(?:[a-z]:)?[/\\]+(?:home|users)[/\\]+[^/\\\"]+|(?<=://)[^/\s@]+(?=@)")
# The blanks of notices that name a run, a model, a metric or a setting.
_SHAREABLE_BLANKS = {
    "no_answer_changed.names", "no_score_changed.names", "one_side.names", "option_ignored.name",
    "option_overridden.name", "option_overridden.section", "other_data.a", "other_data.b",
    "other_models.names", "run", "metric",
}  # fmt: skip


def setting_text(name: str, value: Any, summary_only: bool = False, public: bool = False) -> str | None:
    """Writes a manifest's value as text, or returns None if it is not set."""
    value = _redact_setting(name, value, public) if summary_only else value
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


def redact_comparison(comparison: "Comparison", public: bool = False) -> "Comparison":
    """Drops the examples and, unless it is public, the attributes' slices. It hashes private conditions."""
    return replace(
        comparison,
        changes=_redact_changes(comparison.changes, public),
        warnings=[redact_notice(notice) for notice in comparison.warnings],
        slices=[moved for moved in comparison.slices if public or moved.attribute == LABEL_LENGTH],
        examples=[],
    )


def redact_history(history: "History", public: bool = False) -> "History":
    """Hashes private settings. A run with one goes by its commit, since its name may quote the setting."""
    entries = [entry for ranking in history.rankings for entry in ranking.entries]
    names = {
        entry.name: entry.commit[:7]
        for entry in entries
        if entry.commit and not public and _redact_changes(entry.changes, public) != entry.changes
    }

    def redacted(entry: "Entry") -> "Entry":
        return replace(
            entry,
            name=names.get(entry.name, entry.name),
            changes=_redact_changes(entry.changes, public),
            notices=[redact_notice(notice) for notice in entry.notices],
        )

    rankings = [
        replace(one, baseline=names.get(one.baseline, one.baseline), entries=[*map(redacted, one.entries)])
        for one in history.rankings
    ]
    return replace(history, rankings=rankings, left_out=[*map(_hashed, history.left_out)])


def _redact_changes(changes: list[Change], public: bool) -> list[Change]:
    return [
        Change(it.name, *(_redact_setting(it.name, side, public) for side in (it.a, it.b))) for it in changes
    ]


def redact_plan(plan: "Plan") -> "Plan":
    """Names a factor's private values by their place, as variants are otherwise named after them."""
    factors = dict(plan.sweep or plan.grid or {})
    for factor, values in factors.items():
        if isinstance(values, list) and any(_is_private(factor.rpartition(".")[2], it) for it in values):
            factors[factor] = {f"value{place}": value for place, value in enumerate(values, 1)}
    return plan.model_copy(update={"sweep" if plan.sweep else "grid": factors or None})


def _is_private(name: str, value: Any) -> bool:
    return bool(value) and not isinstance(value, int | float) and name not in _SHAREABLE


def _redact_setting(name: str, value: Any, public: bool) -> Any:
    if public and any(f"{name}.".startswith(f"{it}.") for it in _PUBLIC):
        return _without_logins(value)
    return _hashed(value) if _is_private(name, value) else value


def _without_logins(value: Any) -> Any:
    """Takes the login out of each home folder and address in a value."""
    if isinstance(value, list):
        return [_without_logins(item) for item in value]
    if isinstance(value, dict):
        return {key: _without_logins(item) for key, item in value.items()}
    return _LOGIN.sub("~", value) if isinstance(value, str) else value


def _hashed(value: Any) -> str:
    return f"#{hash_json(value)[:8]}"
