"""Which weights each listed model has: asked live, else as last recorded."""

import sys
from dataclasses import asdict
from typing import Any

from ocrlab.backends.base import Identity, Outage
from ocrlab.errors import refuse
from ocrlab.hashing import hash_json
from ocrlab.params import Params


def identify_models(params: Params, recorded: dict[str, Any]) -> dict[str, Identity]:
    """Also brings `recorded`, the `models` of probe.lock, up to date."""
    problems = []
    for name in params.run.models:
        model = params.models[name]
        entry = hash_json(model.model_dump(exclude={"source"}, exclude_defaults=True))[:16]
        try:
            recorded[name] = {"entry": entry, "identity": asdict(model.identify())}
        except Outage as error:
            if recorded.get(name, {}).get("entry") == entry:
                print(f"{name} is out of reach; going on with its recorded digest.", file=sys.stderr)
            else:
                problems.append(f"{name}: {error}")
    refuse("preflight", problems)
    return {name: Identity(**recorded[name]["identity"]) for name in params.run.models}
