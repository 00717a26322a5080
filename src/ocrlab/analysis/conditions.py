"""What a difference between two runs' conditions means for comparing them."""

from ocrlab.records import Change, Notice, Result

MODEL_CONDITIONS = {"backend", "digest"}
_AFTER_THE_ANSWER = {"task", "postprocess", "scorer", "scored_with", "evaluator"}
_PENALTIES = {"options.repeat_penalty", "options.presence_penalty", "options.frequency_penalty"}
MAY_BE_IGNORED = Notice("penalty_ignored")


def confounding(changes: list[Change]) -> list[Notice]:
    """Says why a difference in score can't be put down to one cause."""
    names = [change.name for change in changes]
    if "backend" in names:
        return [Notice("backends")]
    return [Notice("confounded", {"count": len(names)})] if len(names) > 1 else []


def lone_notices(name: str, result: Result, other: Result) -> list[Notice]:
    """Lists what befell only this run, such as failed requests. It may explain a difference."""
    return [notice.in_run(name) for notice in result.manifest.notices if notice not in other.manifest.notices]


def without_effect(changes: list[Change], same_answers: bool, same_scores: bool) -> list[Notice]:
    """Calls out a setting that changed nothing."""
    names = [change.name for change in changes if change.name != "data"]
    if not names or not same_answers or MODEL_CONDITIONS & set(names):
        return []
    if not (sent := [name for name in names if name not in _AFTER_THE_ANSWER]):
        return [Notice("no_score_changed", {"names": " and ".join(names)})] if same_scores else []
    found = [Notice("no_answer_changed", {"names": " and ".join(sent)})]
    if _PENALTIES & set(sent):
        found.append(MAY_BE_IGNORED)
    if any(None in (change.a, change.b) for change in changes):
        found.append(Notice("server_default"))
    return found
