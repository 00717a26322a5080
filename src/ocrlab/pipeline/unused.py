"""Tells when an experiment sets options for a backend that no listed model has."""

import os
import re
from contextlib import suppress

from ocrlab import workspace
from ocrlab._util.validation import parse_yaml, read_yaml
from ocrlab.errors import UserError
from ocrlab.params import Params
from ocrlab.pipeline.git import git

_SECTIONS = {"ollama": "Ollama", "openai": "OpenAI-compatible"}


def unused_sections(params: Params) -> list[str]:
    """Returns a sentence for each such section. Outside `dvc exp run` there is none."""
    if not (baseline := os.environ.get("DVC_EXP_BASELINE_REV")):
        return []
    unused = _SECTIONS.keys() - {params.models[name].backend for name in params.run.models}
    return [_advice(params, name) for name in sorted(unused & (_on_command_line() | _edited(baseline)))]


def _on_command_line() -> set[str]:
    """Reads DVC's own arguments, since a value that is set to what it was leaves no other trace."""
    import psutil

    words: list[str] = []
    with suppress(psutil.Error):
        commands = (parent.cmdline() for parent in psutil.Process().parents())
        words = next((command for command in commands if {"exp", "run"} <= set(command)), [])
    found = (re.match(r"(?:-S|--set-param=)?(?:params\.yaml:)?\+*(\w+)\.\w+=", word) for word in words)
    return {match[1] for match in found if match}


def _edited(baseline: str) -> set[str]:
    """Compares with the experiment's commit, since a queued one runs under another command."""
    with suppress(UserError):
        then = parse_yaml(git("show", f"{baseline}:./{workspace.PARAMS}", may_fail=True), baseline)
        if isinstance(then, dict):
            now = read_yaml(workspace.PARAMS)
            return {name for name in _SECTIONS if then.get(name) != now.get(name)}
    return set()


def _advice(params: Params, backend: str) -> str:
    said = (
        f"No {_SECTIONS[backend]} model is listed in run.models, so the `{backend}` settings change nothing."
    )
    if known := next((name for name, model in params.models.items() if model.backend == backend), None):
        return f"{said} To list one, add -S 'run.models=[{','.join([*params.run.models, known])}]'."
    return f"{said} Add an entry with `backend: {backend}` to `models`, and its name to run.models."
