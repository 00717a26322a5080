"""A setup: what answers were made with, beyond their request. It is recorded, and is in no key."""

import subprocess
import sys
from pathlib import Path

import ocrlab
from ocrlab import workspace
from ocrlab._util.files import Row
from ocrlab._util.hashing import hash_file, hash_json
from ocrlab.backends.base import Placement
from ocrlab.records import Notice


def describe_setup(placement: Placement, concurrency: int) -> Row:
    local = placement.on_this_machine
    gpu, driver = _nvidia() if local and placement.gpu_share != 0 else (None, None)
    return {
        "concurrency": concurrency,
        "gpu_share": placement.gpu_share,
        "context_length": placement.context_length,
        "other_models": placement.other_models,
        "ignored_options": placement.ignored_options,
        "gpu": gpu,
        "driver": driver,
        "kv_cache_type": placement.kv_cache_type,
        **describe_software(),
    }


def describe_software() -> Row:
    """`lock_hash` is of the dependency lock that ocrlab came with; `packages_hash` of what is installed."""
    lock = workspace.template() / "requirements.txt"
    installed = {found.name for folder in sys.path for found in Path(folder).glob("*.dist-info")}
    return {
        "ocrlab": ocrlab.__version__,
        "lock_hash": hash_file(lock) if lock.is_file() else None,
        "packages_hash": hash_json(sorted(installed)),
    }


def setup_warnings(setup: Row, options: Row) -> list[Notice]:
    """Where the server did not do as it was asked."""
    warnings = [Notice("option_ignored", {"name": name}) for name in setup["ignored_options"]]
    asked, given = options.get("num_ctx"), setup["context_length"]
    if asked and given and given < asked:
        warnings.append(Notice("context", {"given": given, "asked": asked}))
    return warnings


def _nvidia() -> tuple[str | None, str | None]:
    command = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        lines = subprocess.run(command, capture_output=True, text=True, timeout=10, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return None, None
    cards = [line.rpartition(", ") for line in lines.splitlines()]
    return (", ".join(name for name, _, _ in cards), cards[0][2]) if cards else (None, None)
