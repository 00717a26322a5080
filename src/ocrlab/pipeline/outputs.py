"""Keeps the user's files safe from the stages, whose outputs DVC deletes before it runs them."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ocrlab import workspace
from ocrlab._util.files import read_table
from ocrlab.errors import refuse
from ocrlab.params import Params, read_yaml

_DVC_LOCK = Path("dvc.lock")


def refuse_foreign_files(params: Params) -> None:
    """Stops the run if a folder that DVC will delete holds a file that ocrlab did not write."""
    folders = [workspace.REPORT]
    for benchmark in params.run.benchmarks:
        folders += [workspace.PREDICTIONS / benchmark, workspace.SCORES / benchmark]
    problems = [
        f"DVC deletes {folder} on each run, and {file} is not ocrlab's. Move it out of there."
        for folder in folders
        for file in sorted(folder.glob("*"))
        if not _is_ours(file)
    ]
    refuse("the workspace", problems)


def remove_delisted(params: Params) -> None:
    """Removes the outputs of runs that are no longer listed. DVC's cache keeps a copy of them.

    They would change the hash of the folders that later stages depend on.
    """
    for folder in workspace.SCORES.glob("*"):
        if folder.name not in params.run.benchmarks:
            _remove([file for file in sorted(folder.glob("*")) if _is_ours(file)])
    if delisted := list(_delisted_files(params)):
        recorded = _recorded_outputs()
        _remove([file for file in delisted if file in recorded and recorded[file] == _md5(file)])


def _delisted_files(params: Params) -> Iterator[Path]:
    benchmarks, models = params.run.benchmarks, params.run.models
    for folder in (workspace.SAMPLES, workspace.OFFICIAL, workspace.GUARDS):
        yield from (file for file in folder.glob("*.*") if file.stem not in benchmarks)
    for file in workspace.RAW.glob("*/*.jsonl"):
        if file.parent.name not in benchmarks or file.stem not in models:
            yield file


def _recorded_outputs() -> dict[Path, str]:
    """Returns the MD5 of each output that a stage has written."""
    stages = (read_yaml(_DVC_LOCK) or {}).get("stages", {}) if _DVC_LOCK.exists() else {}
    return {Path(out["path"]): out.get("md5") for stage in stages.values() for out in stage.get("outs", [])}


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def _is_ours(file: Path) -> bool:
    """Says whether ocrlab wrote this file of an output folder. A table names its own run."""
    if file.parent == workspace.REPORT:
        return file.name == "index.html"
    if file.suffix in (".parquet", ".json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            about = read_table(file.with_suffix(".parquet"), [])[1]
            manifest = about.get("manifest", about)
            return (manifest["benchmark"], manifest["model"]) == (file.parent.name, file.stem)
    return False


def _remove(files: list[Path]) -> None:
    for file in files:
        file.unlink()
        with suppress(OSError):  # the folder holds more
            file.parent.rmdir()
