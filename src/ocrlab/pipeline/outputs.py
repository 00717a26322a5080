"""Keeps the user's files safe from the stages, whose outputs DVC deletes before it runs them."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from ocrlab import workspace
from ocrlab._util.cache import digest_of
from ocrlab._util.files import is_litter, read_json, read_table
from ocrlab.errors import refuse
from ocrlab.inference.export import exports
from ocrlab.params import Params
from ocrlab.pipeline.dvc_repo import outputs_in
from ocrlab.pipeline.overwrite import is_same, lies_in, named_inputs
from ocrlab.pipeline.probes import ProbeLock

_CODE_HASH = re.compile(r"[0-9a-f]{12}")  # each probe has one, but that of a benchmark without guards


def refuse_files_at_risk(params: Params, lock: ProbeLock) -> None:
    """Stops the run if a stage's output holds an input, or any other file that ocrlab did not write."""
    problems, inputs = [], list(named_inputs(params))
    inputs += [("the answer store", workspace.store_path())]
    for output in workspace.outputs(params.run.benchmarks, params.run.models):
        held = [f"{key} is {path}" for key, path in inputs if lies_in(path, output)]
        foreign = (f"{it} is not ocrlab's" for it in _files_of(output) if not _is_ours(it, params, lock))
        if found := held[0] if held else next(foreign, None):
            problems.append(f"DVC deletes {output} before a stage writes it, and {found}. Move it out.")
    refuse("the workspace", problems)


def remove_delisted(params: Params, probes: Collection[Path]) -> None:
    """Removes the outputs of runs that are no longer listed. DVC's cache keeps a copy of them.

    They would change the hash of the folders that later stages depend on.
    """
    found = [file for file in _files_of(workspace.PROBE) if _is_probe(file) and file not in probes]
    for folder in workspace.SCORES.glob("*"):
        if folder.name not in params.run.benchmarks:
            found += [file for file in folder.glob("*") if _is_table_of_run(file)]
    if delisted := list(_delisted_files(params)):
        recorded = recorded_outputs()
        found += [file for file in delisted if file in recorded and recorded[file] == digest_of(file, "md5")]
    inputs = [path for _, path in named_inputs(params) if not path.is_dir()]
    for file in found:
        if not any(is_same(file, path) for path in inputs):
            file.unlink()
            with suppress(OSError):  # the folder holds more
                file.parent.rmdir()


def _files_of(output: Path) -> Iterator[Path]:
    """Yields the files and links that would go with this output, less the litter."""
    found = sorted(output.rglob("*")) if output.is_dir() else [output]
    yield from (it for it in found if (it.is_file() or it.is_symlink()) and not is_litter(it))


def _is_ours(file: Path, params: Params, lock: ProbeLock) -> bool:
    """Says whether ocrlab wrote this file of an output, or began to and was killed."""
    if file.is_dir():
        return False
    if not file.exists() or not file.stat().st_size:
        return True
    if file.is_relative_to(workspace.PROBE):
        return _is_probe(file)
    if file.is_relative_to(workspace.REPORT):
        return file == workspace.REPORT_PAGE
    if file.parent.parent in (workspace.PREDICTIONS, workspace.SCORES):
        is_cut_short = file.suffix == ".parquet" and _is_cut_short(file)
        return _is_table_of_run(file) or (is_cut_short and file.stem in params.models)
    if file.parent in (workspace.DATASETS, workspace.SAMPLES):
        return _about(file) is not None or _is_cut_short(file)
    if file.parent.parent == workspace.RAW:
        return file in exports()
    if file.parent in (workspace.OFFICIAL, workspace.GUARDS):
        # A benchmark enters probe.lock only once this check has found its places free.
        is_empty = file.stat().st_size <= len("{}\n")
        return is_empty or file.stem in lock.sources or file in recorded_outputs()
    return file.is_relative_to(workspace.METRICS) or file.read_bytes() == b"ok\n"


def _is_probe(file: Path) -> bool:
    parts = file.relative_to(workspace.PROBE).parts
    is_plan = len(parts) == 3 and parts[0] == "plans"
    is_stage = len(parts) == 2 and file.stem in workspace.PROBED_STAGES
    if file != workspace.REPORT_PROBE and not (file.suffix == ".json" and (is_plan or is_stage)):
        return False
    with suppress(OSError, ValueError, KeyError, TypeError):
        return (content := read_json(file)) == {} or bool(_CODE_HASH.match(content["code"]))
    return False


def _is_table_of_run(file: Path) -> bool:
    """Says whether this is the table, or the summary beside it, of the run that its path names."""
    about = file.suffix in (".parquet", ".json") and _about(file.with_suffix(".parquet"))
    manifest = about.get("manifest", about) if about else {}
    return (manifest.get("benchmark"), manifest.get("model")) == (file.parent.name, file.stem)


def _about(table: Path) -> dict[str, dict[str, str]] | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return read_table(table, [])[1]
    return None


def _is_cut_short(table: Path) -> bool:
    """Says whether a parquet file has its start but not its end."""
    with table.open("rb") as file:
        start = file.read(4)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 4, 4))
        return start == b"PAR1" and file.read() != b"PAR1"


def _delisted_files(params: Params) -> Iterator[Path]:
    benchmarks, models = params.run.benchmarks, params.run.models
    for folder in (workspace.SAMPLES, workspace.OFFICIAL, workspace.GUARDS):
        yield from (file for file in folder.glob("*.*") if file.stem not in benchmarks)
    for file in workspace.RAW.glob("*/*.jsonl"):
        if file.parent.name not in benchmarks or file.stem not in models:
            yield file


def recorded_outputs() -> dict[Path, str]:
    """Returns the MD5 of each output that a stage has written."""
    return outputs_in(workspace.DVC_LOCK.read_bytes()) if workspace.DVC_LOCK.exists() else {}
