"""Whether stored scores still describe what params.yaml, the data and the models say."""

from collections.abc import Callable
from functools import cache

from ocrlab import workspace
from ocrlab._util.files import read_json
from ocrlab.data.fetch import stamp
from ocrlab.errors import UserError
from ocrlab.inference.identity import identify_models
from ocrlab.inference.job import entry_hash, plan_request
from ocrlab.inference.store import open_store
from ocrlab.params import Benchmark, Params
from ocrlab.pipeline.probes import LockedSource, ProbeLock
from ocrlab.records import Conditions, Identity, Manifest

# These conditions describe the run itself. No setting says what they should be.
_OBSERVED = ("data", "concurrency", "scored_with", "task_version")


class OutOfDateError(UserError):
    """The scores were made from other inputs than the present ones."""


class Inputs:
    """Holds a revision's params.yaml and probe.lock, which is all that git keeps of its inputs."""

    def __init__(self, params: Params, lock: ProbeLock) -> None:
        self.params, self.lock = params, lock

    def changes(self, manifest: Manifest) -> list[str]:
        """Names what differs from the inputs that these scores were made from."""
        return self._changed_settings(manifest, self._locked_identity(manifest) or manifest.identity)

    def _changed_settings(self, manifest: Manifest, identity: Identity) -> list[str]:
        then, now = manifest.conditions, self._conditions(manifest, identity)
        changed = [it.name for it in then.changes(now) if self._counts(it.name, then, now)]
        data, entry = manifest.data, self.params.benchmarks[manifest.benchmark]
        if data.samples != min(self.params.run.limit or data.whole_samples, data.whole_samples):
            changed.append("run.limit")
        if entry.fingerprint not in (None, data.whole_fingerprint) or self._has_other_source(manifest):
            changed.append("the data")
        return changed

    def _conditions(self, manifest: Manifest, identity: Identity) -> Conditions:
        entry = self.params.benchmarks[manifest.benchmark]
        request = plan_request(self.params, manifest.benchmark, manifest.model, identity)
        keys = {"task", "min_side", "postprocess", "evaluator"}
        scoring = entry.score_settings().conditions()
        return Conditions(request.conditions, **scoring, **entry.model_dump(include=keys))

    def _counts(self, name: str, then: Conditions, now: Conditions) -> bool:
        """An old commit cannot be run again, so a condition that one side's ocrlab lacks is passed over."""
        return name.startswith("options.") or (name in then and name in now)

    def _locked_identity(self, manifest: Manifest) -> Identity | None:
        """Returns the model's last known identity, or None if its entry has been edited since."""
        entry, locked = entry_hash(self.params.models[manifest.model]), self.lock.models.get(manifest.model)
        if locked and locked.entry == entry:
            return locked.identity
        return manifest.identity if manifest.store and manifest.store.entry == entry else None

    def _has_other_source(self, manifest: Manifest) -> bool:
        if not (locked := self.lock.sources.get(manifest.benchmark)):
            return False
        source = self.params.benchmarks[manifest.benchmark].source
        return locked.entry != LockedSource.entry_of(source) or manifest.data.stamp not in (
            None,
            locked.stamp,
        )


class WorkspaceInputs(Inputs):
    """Also looks at the files on disk and at the store. It reads no data set, and writes no output."""

    def __init__(self, params: Params, ask_servers: bool = False) -> None:
        super().__init__(params, ProbeLock.read())
        self._ask_servers = ask_servers
        self._identify: Callable[[str], Identity] = cache(self._identify_now)
        self._stamp: Callable[[str], str | None] = cache(lambda name: _stamp(params.benchmarks[name]))

    def changes(self, manifest: Manifest) -> list[str]:
        identity = self._locked_identity(manifest)
        if not identity or self._ask_servers or self.params.models[manifest.model].inputs():
            # After `git checkout`, probe.lock is what differs, and after an edit the model itself.
            found = self._identify(manifest.model)
            identity = identity if identity and found == manifest.identity else found
        changed = self._changed_settings(manifest, identity)
        environment = self.params.benchmarks[manifest.benchmark].score_settings().environment()
        # A machine without TeX may show a colleague's formula scores.
        if "scored_with" in manifest.conditions:
            if environment is None:
                changed.extend(self.params.benchmarks[manifest.benchmark].own)
        elif environment:
            changed.append("scored_with")
        if _is_reopened(manifest):
            changed.append("the answers (`ocrlab retry`)")
        return changed

    def _counts(self, name: str, then: Conditions, now: Conditions) -> bool:
        return name not in _OBSERVED

    def _identify_now(self, model: str) -> Identity:
        listed = self.params.listing(self.params.run.benchmarks, [model])
        return identify_models(listed, dict(self.lock.models))[model]

    def _has_other_source(self, manifest: Manifest) -> bool:
        made_from = manifest.data.stamp or self._unstamped_source(manifest.benchmark)
        return super()._has_other_source(manifest) or self._stamp(manifest.benchmark) not in (None, made_from)

    def _unstamped_source(self, benchmark: str) -> str | None:
        """Scores of format 1 have no stamp. probe.lock speaks for them until a newer `probe` has run."""
        locked, probe = self.lock.sources.get(benchmark), workspace.probe_file(benchmark, "fetch")
        is_overtaken = probe.exists() and "source" in read_json(probe)
        return locked.stamp if locked and not is_overtaken else None


def _stamp(entry: Benchmark) -> str | None:
    """Stamps a source on this disk. It returns None for one that is elsewhere or absent, as in a clone."""
    source = entry.source
    content = stamp(source, entry.label_format) if source.path else None
    return LockedSource(LockedSource.entry_of(source), content).stamp if content else None


def _is_reopened(manifest: Manifest) -> bool:
    if not manifest.store or not workspace.store_path().exists():
        return False
    with open_store() as store:
        return store.retry_round(manifest.store.request) > manifest.store.retry_round
