"""What differs between two runs' conditions, and what that means for comparing them."""

from dataclasses import dataclass
from typing import Any

from ocrlab.pipeline.results import Result

MODEL_CONDITIONS = {"backend", "digest"}
_AFTER_THE_ANSWER = {"task", "postprocess", "scorer", "scored_with", "evaluator"}
_PENALTIES = {"options.repeat_penalty", "options.presence_penalty", "options.frequency_penalty"}
MAY_BE_IGNORED = "Several Ollama versions accept penalties and ignore them."


@dataclass(frozen=True)
class Change:
    name: str
    a: Any  # None: not set, or not sent
    b: Any


def changed_conditions(a: Result, b: Result) -> list[Change]:
    before, after = a.manifest["conditions"], b.manifest["conditions"]
    changes = (Change(name, before.get(name), after.get(name)) for name in before | after)
    return [change for change in changes if change.a != change.b]


def confounding(changes: list[Change]) -> list[str]:
    """Why a difference in score can't be put down to one cause."""
    names = [change.name for change in changes]
    if "backend" in names:
        return ["The backends differ, and so does what each is sent: this compares two whole systems."]
    if len(names) > 1:
        return [f"{len(names)} conditions differ, so a difference can't be put down to any one of them."]
    return []


def lone_exceptions(name: str, result: Result, other: Result) -> list[str]:
    """What befell only this run, such as failed requests. It may explain a difference."""
    shared = other.manifest["exceptions"]
    return [f"In {name}: {sentence}" for sentence in result.manifest["exceptions"] if sentence not in shared]


def without_effect(changes: list[Change], same_answers: bool, same_scores: bool) -> list[str]:
    """Calls out a setting that changed nothing."""
    names = [change.name for change in changes if change.name != "data"]
    if not names or not same_answers or MODEL_CONDITIONS & set(names):
        return []
    if sent := [name for name in names if name not in _AFTER_THE_ANSWER]:
        return [
            f"{' and '.join(sent)} changed no answer.",
            *[MAY_BE_IGNORED] * bool(_PENALTIES & set(sent)),
            *["The value may be the server's default."] * any(None in (one.a, one.b) for one in changes),
        ]
    return [f"{' and '.join(names)} changed no score."] if same_scores else []
