"""Says whether stored scores still describe what params.yaml, the data and the models say."""

from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path

from ocrlab import workspace
from ocrlab._util.cache import digest_of, stamp_files
from ocrlab._util.files import read_json, read_jsonl
from ocrlab._util.hashing import hash_file, hash_json
from ocrlab.data.fetch import stamp
from ocrlab.errors import UserError
from ocrlab.inference.job import entry_hash, plan_request
from ocrlab.inference.store import open_store
from ocrlab.params import Benchmark, Params
from ocrlab.pipeline.outputs import recorded_outputs
from ocrlab.pipeline.probes import LockedSource, ProbeLock
from ocrlab.records import Conditions, Identity, Manifest
from ocrlab.scoring.postprocess import profile_conditions
from ocrlab.tasks import get_task

# These conditions describe the run itself. No setting says what they should be.
_OBSERVED = ("data", "concurrency", "scored_with")


class OutOfDateError(UserError):
    """The scores were made from other inputs than the present ones."""


_ONLY_IF_SET = ("options.", "cut_loops", "system", "prompt_first")  # conditions whose absence is a value


def committed_changes(params: Params, lock: ProbeLock, manifest: Manifest) -> list[str]:
    """Names what a commit's params.yaml and probe.lock have otherwise than its scores."""
    identity = _locked_identity(params, lock, manifest) or manifest.identity
    if (entry := params.benchmarks[manifest.benchmark]).prompt_file:  # the file on disk is not the commit's
        entry = entry.model_copy(update={"prompt": manifest.conditions.get("prompt"), "prompt_file": None})
        params = params.model_copy(update={"benchmarks": {manifest.benchmark: entry}})
    changed = _shared_changes(manifest.conditions, _conditions(params, manifest, identity))
    return changed + _changed_data(params, lock, manifest)


class Freshness:
    """Compares the workspace's results with its inputs. It reads no data set, and writes no output.

    What this machine lacks, such as a clone's source or server, is taken as probe.lock has it.
    """

    def __init__(self, params: Params, ask_servers: bool = False) -> None:
        self.params, self._lock, self._ask_servers = params, ProbeLock.read(), ask_servers
        self._identify: Callable[[str], Identity] = cache(self._identify_now)
        self._stamp: Callable[[str], str | None] = cache(lambda name: _stamp(params.benchmarks[name]))

    def changes(self, manifest: Manifest) -> list[str]:
        """Names each input that differs from what this manifest's run was made from."""
        identity = self._identity(manifest)
        now = _conditions(self.params, manifest, identity or manifest.identity)
        if "task" in manifest.conditions:
            changed = self._changed_scoring(manifest, now)
        else:  # the answers have not been scored yet
            changed = _shared_changes(manifest.conditions, now)
        if not identity:
            changed.append(f"models.{manifest.model}")
        changed += _changed_data(self.params, self._lock, manifest)
        if self._stamp(manifest.benchmark) not in (None, self._source_of(manifest)):
            changed.append("the data")
        if manifest.store and self._retry_rounds.get(manifest.store.request, 0) > manifest.store.retry_round:
            changed.append("the answers (`ocrlab retry`)")
        elif self._has_other_answers(manifest):
            changed.append("the answers")
        return list(dict.fromkeys(changed))

    def export_changes(self, benchmark: str, model: str) -> list[str]:
        """Names what has changed since a run's answers were exported, if they were."""
        if not (export := workspace.raw_file(benchmark, model)).exists() or not export.stat().st_size:
            return []
        return self.changes(Manifest.from_json(next(read_jsonl(export))))

    def _has_other_answers(self, manifest: Manifest) -> bool:
        """Says whether dvc.lock records another export than the one here, as after a `git checkout`."""
        export = workspace.raw_file(manifest.benchmark, manifest.model)
        return (
            export in self._outputs and export.exists() and digest_of(export, "md5") != self._outputs[export]
        )

    @cached_property
    def _outputs(self) -> dict[Path, str]:
        return recorded_outputs()

    @cached_property
    def _retry_rounds(self) -> dict[str, int]:
        if not workspace.store_path().exists():
            return {}
        with open_store() as store:
            return store.retry_rounds.all()

    def _changed_scoring(self, manifest: Manifest, now: Conditions) -> list[str]:
        entry, then = self.params.benchmarks[manifest.benchmark], manifest.conditions
        if (version := get_task(entry.task).version) != 1:
            now = Conditions(now, task_version=version)
        changed = [change.name for change in then.changes(now) if change.name not in _OBSERVED]
        environment = entry.score_settings().environment()
        # A machine without TeX may show a colleague's formula scores, unless they are switched off.
        if "scored_with" in then and environment is None:
            changed.extend(entry.own)
        elif environment and "scored_with" not in then:
            changed.append("scored_with")
        return changed

    def _identity(self, manifest: Manifest) -> Identity | None:
        """Returns which weights would answer now, or None if only the server of an edited entry knows."""
        locked = _locked_identity(self.params, self._lock, manifest)
        files = self.params.models[manifest.model].inputs()
        if files and self._is_edited(manifest.model):
            return None
        if not (self._ask_servers or (locked and files and all(file.exists() for file in files))):
            return locked
        found = self._identify(manifest.model)
        # After `git checkout` it is probe.lock that differs, and after an edit the model itself.
        return locked if locked and found == manifest.identity else found

    def _is_edited(self, model: str) -> bool:
        from ocrlab.inference.identity import edited_files

        locked = self._lock.models.get(model)
        return bool(locked and edited_files(self.params.models[model], locked))

    def _identify_now(self, model: str) -> Identity:
        from ocrlab.inference.identity import identify_models  # slow to import, and seldom needed

        listed = self.params.listing(self.params.run.benchmarks, [model])
        return identify_models(listed, dict(self._lock.models))[model]

    def _source_of(self, manifest: Manifest) -> str | None:
        """Returns the stamp of the source that a run was made from."""
        if manifest.data.stamp:
            return manifest.data.stamp
        # Manifests of 73f7996 have none. probe.lock speaks for them until a newer `probe` has run.
        locked = self._lock.sources.get(manifest.benchmark)
        probe = workspace.probe_file(manifest.benchmark, "fetch")
        is_overtaken = probe.exists() and "source" in read_json(probe)
        return locked.stamp if locked and not is_overtaken else None


def defence_stamp(params: Params, benchmark: str, model: str) -> str | None:
    """Hashes what a model's defences are graded from. It returns None where a clone lacks their files."""
    guards = params.benchmarks[benchmark].guards
    files = [workspace.locate(path) for path in (guards.template, guards.known_names) if path]
    if not all(file.exists() for file in files):
        return None
    scores = hash_file(workspace.scores_file(benchmark, model))
    return hash_json([guards.model_dump(), stamp_files(files), scores])[:16]


def refuse_stale_defences(params: Params) -> None:
    """Stops a report whose defences were graded on other scores, settings or files."""
    for benchmark in params.run.benchmarks:
        grades = read_json(file) if (file := workspace.guards_file(benchmark)).exists() else {}
        for model in params.models_on(benchmark):
            stamps = {grade.get("inputs") for grade in grades.get(model, [])} - {None}
            if stamps and defence_stamp(params, benchmark, model) not in {*stamps, None}:
                raise OutOfDateError(f"{model}'s defences on {benchmark} are out of date. Run `dvc repro`.")


def _conditions(params: Params, manifest: Manifest, identity: Identity) -> Conditions:
    """Returns the conditions that the manifest's run would have under these settings."""
    entry = params.entry(manifest.benchmark, manifest.model)
    request = plan_request(params, manifest.benchmark, manifest.model, identity)
    settings = entry.model_dump(include={"task", "min_side", "evaluator"})
    settings |= profile_conditions(entry.postprocess)
    if manifest.data.pdf_side:
        settings["pdf_side"] = entry.pdf_side
    return Conditions(request.conditions, **entry.score_settings().conditions(), **settings)


def _shared_changes(then: Conditions, now: Conditions) -> list[str]:
    """Passes over a condition that only one side knows, as an older ocrlab or an earlier stage may not."""
    names = (change.name for change in then.changes(now))
    return [name for name in names if name.startswith(_ONLY_IF_SET) or (name in then and name in now)]


def _locked_identity(params: Params, lock: ProbeLock, manifest: Manifest) -> Identity | None:
    """Returns the model's last known identity, or None if its entry has been edited since."""
    entry, locked = entry_hash(params.models[manifest.model]), lock.models.get(manifest.model)
    if locked and locked.entry == entry:
        return locked.identity
    return manifest.identity if manifest.store and manifest.store.entry == entry else None


def _changed_data(params: Params, lock: ProbeLock, manifest: Manifest) -> list[str]:
    data, entry, changed = manifest.data, params.benchmarks[manifest.benchmark], []
    if data.samples != min(params.run.limit or data.whole_samples, data.whole_samples):
        changed.append("run.limit")
    if entry.fingerprint not in (None, data.whole_fingerprint):
        changed.append("fingerprint")
    if locked := lock.sources.get(manifest.benchmark):
        is_same = locked.entry == LockedSource.entry_of(entry.source) and data.stamp in (None, locked.stamp)
        if not is_same:
            changed.append("the data")
    return changed


def _stamp(entry: Benchmark) -> str | None:
    """Stamps a source on this disk. It returns None for one that is elsewhere or absent, as in a clone."""
    content = stamp(entry.source, entry.label_format) if entry.source.path else None
    return LockedSource(LockedSource.entry_of(entry.source), content).stamp if content else None
