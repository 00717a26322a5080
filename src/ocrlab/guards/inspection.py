"""All that a benchmark's defences depend on, beside the answers. `probe` records it."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ocrlab import workspace
from ocrlab._util.cache import stamp_files
from ocrlab.backends.base import LiveModel
from ocrlab.errors import UserError, unknown
from ocrlab.guards.defences import Document, Doubt, missing, read_otherwise, unlisted, unstable
from ocrlab.guards.finding import choose_form
from ocrlab.guards.known_names import read_known_names
from ocrlab.guards.rereading import Rereading, boxed_fields, disturbed_pages, unboxed_fields
from ocrlab.guards.template import read_template
from ocrlab.inference.identity import identify_models
from ocrlab.inference.job import Job, Request, plan_request
from ocrlab.inference.store import Store
from ocrlab.params import Params
from ocrlab.records import LockedModel


def plan_guards(params: Params, benchmark: str, recorded: dict[str, LockedModel]) -> dict[str, Any]:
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
    read_template(files["template"])  # now, and not after hours of inference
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


@dataclass(frozen=True)
class Outcome:
    """What one defence made of the documents."""

    defence: str
    doubts: list[list[Doubt]]  # for each document
    extra_requests: int = 0


@dataclass(frozen=True)
class Inspection:
    """One model's documents, and the extra readings that its defences need."""

    documents: list[Document]
    hybrid: list[Rereading]
    stability: list[Rereading]

    @property
    def jobs(self) -> list[Job]:
        return [rereading.job for rereading in self.hybrid + self.stability if rereading.parts]

    @property
    def finds_nothing(self) -> bool:
        return not any(values for document in self.documents for values in document.values.values())


class Guards:
    def __init__(self, params: Params, benchmark: str, plan: dict[str, Any]) -> None:
        self._params, self._plan, self._entry = params, plan, params.benchmarks[benchmark]
        self._settings = settings = self._entry.guards
        self._forms = read_template(workspace.locate(str(settings.template)))
        listed = settings.known_names
        self._known = read_known_names(workspace.locate(listed), settings.encoding) if listed else None

    def prepare(self, job: Job, answers: Sequence[str]) -> Inspection:
        """Of the job's samples, only the names are used. Nothing is asked yet."""
        documents = [
            Document(sample.id, answer, *choose_form(self._forms, answer))
            for sample, answer in zip(job.samples, answers, strict=True)
        ]
        inspection = Inspection(documents, [], [])
        if inspection.finds_nothing:
            return inspection
        if self._settings.hybrid:
            inspection.hybrid.append(
                boxed_fields(self._second_reader(job, "line"), documents, self._entry.min_side)
            )
            inspection.hybrid.append(pages := unboxed_fields(self._second_reader(job, "page"), documents))
            if pages.parts and pages.job.request.signature == job.request.signature:
                _warn(job, "it is its own second reader, so `hybrid` checks only the fields that have a box.")
        if self._settings.stability and isinstance(job.model, LiveModel):
            inspection.stability.append(disturbed_pages(job, documents, self._settings.stability))
        elif self._settings.stability:
            _warn(job, "recorded answers cannot be read again, so `stability` is left out.")
        return inspection

    def inspect(self, inspection: Inspection, store: Store) -> list[Outcome]:
        """An outcome for each defence. The inspection's jobs must have cleared the gate."""

        def outcome(
            defence: str, check: Callable[[Document], Iterable[Doubt]], used: list[Rereading]
        ) -> Outcome:
            doubts = [[*missing(document), *check(document)] for document in inspection.documents]
            return Outcome(defence, doubts, sum(len(set(rereading.job.keys)) for rereading in used))

        outcomes = []
        if (known := self._known) is not None:
            outcomes.append(outcome("known_names", lambda document: unlisted(document, known), []))
        if inspection.hybrid:
            second = _texts(inspection.hybrid, store)
            outcomes.append(
                outcome("hybrid", lambda it: read_otherwise(it, second.get(it.image, {})), inspection.hybrid)
            )
        if inspection.stability:
            again = _texts(inspection.stability, store)
            outcomes.append(
                outcome(
                    "stability", lambda it: unstable(it, [*again[it.image].values()]), inspection.stability
                )
            )
        return outcomes

    def _second_reader(self, job: Job, layout: str) -> Job:
        name, request = str(self._settings.hybrid), Request.from_json(self._plan["hybrid"][layout])
        return replace(
            job, model_name=name, model=self._params.models[name], request=request, require_gpu=False
        )


def combined(inspection: Inspection, outcomes: Sequence[Outcome]) -> Outcome:
    """A field goes to review if any defence doubts it."""
    doubts = [
        list(dict.fromkeys([*missing(document), *(doubt for one in outcomes for doubt in one.doubts[place])]))
        for place, document in enumerate(inspection.documents)
    ]
    return Outcome("combined", doubts, sum(outcome.extra_requests for outcome in outcomes))


def _warn(job: Job, message: str) -> None:
    print(f"{job.title}: {message}", file=sys.stderr)


def _texts(rereadings: list[Rereading], store: Store) -> dict[str, dict[str, str]]:
    texts: dict[str, dict[str, str]] = {}
    for rereading in rereadings:
        for (image, part), text in rereading.texts(store).items():
            texts.setdefault(image, {})[part] = text
    return texts
