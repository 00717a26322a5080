"""`ocrlab retry` turns chosen answers into attempts, so their samples are asked for again."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache

from ocrlab import workspace
from ocrlab.data.selection import read_selection
from ocrlab.inference.export import exports, import_exports, read_keys, store_keys
from ocrlab.inference.job import planned_jobs
from ocrlab.inference.store import RETRIED, UNEXPORTED, Store
from ocrlab.params import Params, require_known
from ocrlab.records import Answer
from ocrlab.scoring.postprocess import is_unconverted, postprocess
from ocrlab.scoring.prediction import TEXT_FLAGS, flag_answer

_REPLY_FLAGS = ("failed", "truncated", "repeat_guard", "loop_cut", "thinking")


@dataclass(frozen=True)
class _Run:
    title: str
    request: str  # whose retry round a reopened answer raises
    labels: dict[str, str]  # by key; empty where the label is not at hand
    prompt: str | None = None
    profile: str = "clean"

    @property
    def model(self) -> str:
        return self.title.partition(" on ")[0]


def reopen(
    params: Params, store: Store, flags: Collection[str] | None, models: Collection[str]
) -> dict[str, int]:
    """Reopens this workspace's answers that have any of `flags`, and counts them by run.

    With `flags` of None it reopens all answers. If `models` names any, only their runs are touched.
    """
    import_exports(store)
    runs = list(_runs(params, store))
    require_known("model", models, {*params.models, *(run.model for run in runs)})
    runs = [run for run in runs if not models or run.model in models]
    chosen: dict[str, set[str]] = defaultdict(set)
    requests, known_flags = set(), {*TEXT_FLAGS, *_REPLY_FLAGS, "model_format"}
    for run in runs:
        # The store can pick out the failed ones, which spares the usual call a search of every text.
        keys = store.failed(run.labels) if set(flags or ()) == {"failed"} else run.labels
        for key, answer in store.find(keys).items():
            known_flags.update(answer.flags)
            was_asked = answer.latency is not None  # a recorded answer would only be read again
            if was_asked and (flags is None or _flags(answer, run.labels[key], run) & set(flags)):
                chosen[run.title].add(key)
                requests.add(run.request)
    require_known("flag", flags or (), known_flags)
    with store.transaction():
        store.withdraw({key for keys in chosen.values() for key in keys}, RETRIED)
        for request in requests:
            store.retry_rounds.set(request, store.retry_round(request) + 1)
    return {title: len(keys) for title, keys in chosen.items()}


def _flags(answer: Answer, label: str, run: _Run) -> set[str]:
    flags = {*flag_answer(answer.text, label, run.prompt), *answer.reply_flags}
    prediction, _ = postprocess(answer.text, run.profile)
    if answer.text != label and is_unconverted(answer.text, prediction, run.profile):
        flags.add("model_format")
    return flags


def _labels_by_id(benchmark: str) -> dict[str, str]:
    file = workspace.samples_file(benchmark)
    return {sample.id: sample.text for sample in read_selection(file).by_page} if file.exists() else {}


def _runs(params: Params, store: Store) -> Iterator[_Run]:
    """Yields the workspace's runs: the finished ones, the unfinished ones, and the guards' readings."""
    labels_of = cache(_labels_by_id)
    for path in exports():
        manifest, ids = read_keys(path)
        texts = labels_of(manifest.benchmark)
        labels = {key: texts.get(name, "") for key, name in ids.items()}
        title = f"{manifest.model} on {manifest.benchmark}"
        run = _Run(title, store_keys(manifest).request, labels, manifest.conditions.get("prompt"))
        if manifest.benchmark in params.benchmarks and manifest.model in params.models:
            run = replace(run, profile=params.entry(manifest.benchmark, manifest.model).postprocess)
        yield run
    for job in planned_jobs(params, so_far=True):
        if not workspace.raw_file(job.benchmark, job.model_name).exists():
            labels = {key: sample.text for key, sample in zip(job.keys, job.samples, strict=True)}
            yield _Run(job.title, job.request.signature, labels, job.request.settings.get("prompt"))
    for extra in store.unexported.all().values():
        if extra.workspace == workspace.identity():
            yield _Run(extra.title, UNEXPORTED, dict.fromkeys(extra.keys, ""))
