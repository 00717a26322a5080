"""probe.lock: the last known digests of models and local data. It is in git, so a clone needs neither."""

from typing import Any

from ocrlab import workspace
from ocrlab._util.files import read_json
from ocrlab.errors import UserError


def read_lock() -> dict[str, Any]:
    try:
        return dict(read_json(workspace.PROBE_LOCK))
    except FileNotFoundError:
        return {"models": {}, "sources": {}}
    except ValueError as error:
        raise UserError(
            f"{workspace.PROBE_LOCK} is not valid JSON. Restore it from git, or delete it."
        ) from error
