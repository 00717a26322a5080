"""Defines what `probe` records for DVC: probe.lock, and the file that each stage depends on."""

import json
import sys
import unicodedata
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Self

from ocrlab import workspace
from ocrlab._util.code_hash import hash_code
from ocrlab._util.files import is_litter, read_json, write_json
from ocrlab._util.hashing import hash_file, hash_json
from ocrlab.data.source import Source
from ocrlab.errors import UserError
from ocrlab.records import LockedModel, from_json
from ocrlab.tasks import Task, package_of

# Answers are stored, so a needless rerun costs seconds, while a missed one gives a wrong number.
# These stages are the slow ones, and depend on a part of the code. All later ones depend on all of it.
_SHARED = ("_util", "records")
_READS_DATA = (*_SHARED, "data", "tasks", "stages.fetch", "stages.fingerprint")
_ASKS_MODELS = (*_SHARED, "backends", "inference", "notices", "stages.infer")
SCORING_LIBRARIES = (
    "beautifulsoup4",
    "fuzzysearch",
    "jiwer",
    "lxml",
    "numpy",
    "opencc",
    "pylatexenc",
    "pypinyin",
    "rapidfuzz",
    "scipy",
)


@dataclass(frozen=True)
class LockedSource:
    """Records what a benchmark's source held when it was last within reach."""

    entry: str  # the hash of its keys in params.yaml
    content: str  # the hash of its files, or a hub set's commit

    @staticmethod
    def entry_of(source: Source) -> str:
        return hash_json(source.model_dump(exclude_defaults=True))[:16]

    @property
    def stamp(self) -> str:
        """Stands for the source in a manifest, and so ties scores to it."""
        return hash_json([self.entry, self.content])[:16]


@dataclass(frozen=True)
class ProbeLock:
    """Holds the last known digests of models and data. It is in git, so that a clone needs neither."""

    models: dict[str, LockedModel] = field(default_factory=dict)
    sources: dict[str, LockedSource] = field(default_factory=dict)  # by benchmark

    @classmethod
    def parse(cls, text: str | bytes) -> Self:
        try:
            return from_json(cls, json.loads(text))
        except (ValueError, UserError) as error:
            raise UserError(
                f"{workspace.PROBE_LOCK} is not valid JSON of ours. Restore it from git, or delete it."
            ) from error

    @classmethod
    def read(cls) -> Self:
        return cls.parse(workspace.PROBE_LOCK.read_bytes()) if workspace.PROBE_LOCK.exists() else cls()

    def write(self) -> None:
        stored = asdict(self)
        for model in stored["models"].values():
            if not model["files"]:
                del model["files"]
            if model["identity"]["parameters"] is None:
                del model["identity"]["parameters"]
        write_json(workspace.PROBE_LOCK, stored)


@dataclass(frozen=True)
class FetchProbe:
    """Holds what `fetch` depends on."""

    code: str
    source: LockedSource

    @classmethod
    def read(cls, benchmark: str) -> Self:
        return from_json(cls, read_json(workspace.probe_file(benchmark, "fetch")))


@dataclass(frozen=True)
class InferProbe:
    """Holds what one `infer` stage depends on."""

    code: str
    request: dict[str, Any]  # as `Request.to_json` gives it
    source: str | None  # where the weights came from
    retry_round: (
        int | str
    )  # after a retry or a pull, it keeps dvc.lock and the run cache from skipping `infer`


@dataclass(frozen=True)
class StageProbe:
    """Holds what any other stage depends on."""

    code: str
    settings: dict[str, Any]  # the keys of params.yaml that may be absent, which dvc.yaml cannot list
    environment: str = ""  # what of the machine a score depends on, such as TeX


def stage_code(stage: str, task: Task | None = None) -> str:
    """Hashes the code that a stage runs. `task` is the benchmark's, which another package may hold."""
    if stage == "infer":
        return hash_code(*_ASKS_MODELS)
    if stage == "evaluate":  # its figures are made in Docker, which a colleague may not have
        return hash_code()
    plug_in = _hash_package(package_of(task)) if task else None
    if stage in ("fetch", "fingerprint"):
        return hash_json([hash_code(*_READS_DATA), plug_in])
    return hash_json([hash_code(), library_versions(), plug_in])


@cache
def library_versions() -> list[str]:
    from importlib.metadata import version

    return [unicodedata.unidata_version, *map(version, SCORING_LIBRARIES)]


def _hash_package(name: str) -> str | None:
    """Hashes a plug-in's package with its data files. It returns None for ocrlab itself."""
    if name == "ocrlab":
        return None
    module = sys.modules[name]
    if not hasattr(module, "__path__"):
        return hash_file(Path(str(module.__file__)))
    return hash_json(
        {
            file.relative_to(folder).as_posix(): hash_file(file)
            for folder in module.__path__
            for file in Path(folder).rglob("*")
            if file.is_file() and file.suffix != ".pyc" and not is_litter(file)
        }
    )
