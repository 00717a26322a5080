"""All that a benchmark's defences depend on, beside the answers. `probe` records it."""

from pathlib import Path
from typing import Any

from ocrlab import workspace
from ocrlab._util.cache import stamp_files
from ocrlab.backends.base import LiveModel
from ocrlab.errors import UserError, unknown
from ocrlab.inference.identities import identify_models
from ocrlab.inference.request import plan_request
from ocrlab.params import Params


def plan_guards(params: Params, benchmark: str, recorded: dict[str, Any]) -> dict[str, Any]:
    """Empty if no defence is set. `recorded` is the `models` of probe.lock."""
    entry, place = params.benchmarks[benchmark], f"params.yaml: benchmarks.{benchmark}.guards"
    if not entry.guards.active:
        return {}
    files = {
        key: workspace.locate(path)
        for key in ("template", "known_names")
        if (path := getattr(entry.guards, key))
    }
    for key, file in files.items():
        if not file.is_file():
            raise UserError(f"{place}.{key}: there is no file at {file}")
    _check_template(files["template"])
    plan = {"settings": entry.guards.model_dump(), "files": stamp_files(list(files.values()))}
    if not (reader := entry.guards.hybrid):
        return plan
    if reader not in params.models:
        raise UserError(f"{place}.hybrid: {unknown('model', reader, params.models)}")
    if not isinstance(params.models[reader], LiveModel):
        raise UserError(
            f"{place}.hybrid: {reader} only has recorded answers, so it cannot read a field again"
        )
    identity = identify_models(params.listing([benchmark], [reader]), recorded)[reader]
    requests = {}
    for layout in ("line", "page"):
        asked = {benchmark: entry.model_copy(update={"layout": layout, "json_schema": None})}
        requests[layout] = plan_request(
            params.model_copy(update={"benchmarks": asked}), benchmark, reader, identity
        ).to_json()
    return plan | {"hybrid": requests}


def _check_template(path: Path) -> None:
    """Now, and not after hours of inference."""
    from ocrlab.guards.template import read_template

    read_template(path)
