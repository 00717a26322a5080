"""Applies a benchmark's defences to one model's answers."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ocrlab import workspace
from ocrlab._util.cache import stamp_files
from ocrlab.backends.base import LiveModel
from ocrlab.errors import UserError, unknown
from ocrlab.guards.defences import (
    Document,
    Doubt,
    KnownNames,
    missing,
    read_known_names,
    read_otherwise,
    unlisted,
    unstable,
)
from ocrlab.guards.finding import choose_form
from ocrlab.guards.rereading import Rereading, boxed_fields, disturbed_pages, unboxed_fields
from ocrlab.inference.identity import identify_models
from ocrlab.inference.job import Job, Request, plan_request
from ocrlab.inference.store import Store
from ocrlab.params import GuardSettings, Params
from ocrlab.records import LockedModel, Sample
from ocrlab.scoring.metric import Rows
from ocrlab.scoring.names.fields import PERSON
from ocrlab.scoring.postprocess import profile_conditions
from ocrlab.tasks import get_task
from ocrlab.tasks.grading import postprocess_pages
from ocrlab.tasks.template import Form, read_template


@dataclass(frozen=True)
class GuardPlan:
    """Holds all that a benchmark's defences depend on, beside the answers. `probe` records it."""

    settings: dict[str, Any]  # the benchmark's `guards`
    files: str  # the stamp of the template and the known-name list
    hybrid: dict[str, Request] = field(default_factory=dict)  # the second reader's, by layout
    hybrid_profile: dict[str, str] = field(default_factory=dict)  # its post-processing, as conditions
    code: str = ""  # the hash of the stage's code
    retry_round: int | str = 0  # changes when the extra readings are reopened


def plan_guards(params: Params, benchmark: str, recorded: dict[str, LockedModel]) -> GuardPlan:
    """Checks a benchmark's defences before any request. `recorded` is the `models` of probe.lock."""
    entry, place = params.benchmarks[benchmark], f"params.yaml: benchmarks.{benchmark}.guards"
    files: list[Path] = []
    for key, path in {"template": entry.guards.template, "known_names": entry.guards.known_names}.items():
        if path:
            files.append(workspace.locate(path))
            if not files[-1].is_file():
                raise UserError(f"{place}.{key}: there is no file at {files[-1]}")
    _read_files(entry.guards)
    plan = GuardPlan(entry.guards.model_dump(), stamp_files(files))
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
        )
    profile = profile_conditions(params.entry(benchmark, reader).postprocess)
    return replace(plan, hybrid=requests, hybrid_profile=profile)


def _read_files(settings: GuardSettings) -> tuple[list[Form], KnownNames | None]:
    forms = read_template(workspace.locate(str(settings.template)))
    if not settings.known_names:
        return forms, None
    if not any(slot.kind == PERSON for form in forms for slot in form.values()):
        raise UserError(
            f"{settings.template}: no field has `kind: person`, so `known_names` would check nothing."
        )
    return forms, read_known_names(workspace.locate(settings.known_names), settings.encoding)


@dataclass(frozen=True)
class Findings:
    """Holds what one defence doubts in each document."""

    defence: str
    doubts: list[list[Doubt]]  # for each document
    extra_requests: int = 0


@dataclass(frozen=True)
class Inspection:
    """Holds one model's documents, and the extra readings that its defences need."""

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
    """Holds a benchmark's defences, with their template and list read."""

    def __init__(self, params: Params, benchmark: str, plan: GuardPlan) -> None:
        self._params, self._plan, self._entry = params, plan, params.benchmarks[benchmark]
        self._benchmark, self._settings = benchmark, self._entry.guards
        self._forms, self._known = _read_files(self._settings)

    @property
    def kinds(self) -> dict[str, str]:
        """Returns the kind of each field of the template."""
        return {name: slot.kind for form in self._forms for name, slot in form.items()}

    def prepare(self, job: Job, samples: Sequence[Sample], predicted: Rows) -> Inspection:
        """Finds the fields and plans the extra readings. It asks nothing, and reads no label."""
        documents = [
            Document(
                sample.id,
                row["prediction"],
                *choose_form(self._forms, row["prediction"]),
                pages=tuple(part.id for part in sample.by_page()),
                is_whole={"failed", "truncated"}.isdisjoint(row["flags"]),
            )
            for sample, row in zip(samples, predicted, strict=True)
        ]
        inspection = Inspection(documents, [], [])
        if inspection.finds_nothing:
            return inspection
        if self._settings.hybrid:
            inspection.hybrid.append(
                boxed_fields(self._second_reader(job, "line"), documents, self._entry.min_side)
            )
            # The same request for the same page would only bring back the stored answer.
            if (reader := self._second_reader(job, "page")).request.signature != job.request.signature:
                inspection.hybrid.append(unboxed_fields(reader, documents))
            elif any(not it.form[name].box for it in documents for name, _ in it.legible()):
                _warn(job, "it is its own second reader, so each field that has no `box` goes to review.")
        if self._settings.stability and isinstance(job.model, LiveModel):
            inspection.stability.append(disturbed_pages(job, documents, self._settings.stability))
        elif self._settings.stability:
            _warn(job, "recorded answers cannot be read again, so `stability` is left out.")
        return inspection

    def inspect(self, inspection: Inspection, store: Store) -> list[Findings]:
        """Makes the extra readings, which must have been approved, and applies each defence."""

        def applied(
            defence: str, check: Callable[[Document], Iterable[Doubt]], used: list[Rereading]
        ) -> Findings:
            doubts = [[*missing(document), *check(document)] for document in inspection.documents]
            return Findings(defence, doubts, sum(len(set(rereading.job.keys)) for rereading in used))

        findings = []
        if (known := self._known) is not None:
            findings.append(applied("known_names", lambda document: unlisted(document, known), []))
        if inspection.hybrid:
            second = self._texts(inspection.hybrid, store)
            findings.append(
                applied("hybrid", lambda it: read_otherwise(it, second.get(it.image, {})), inspection.hybrid)
            )
        if inspection.stability:
            again = self._texts(inspection.stability, store)
            findings.append(
                applied(
                    "stability", lambda it: unstable(it, [*again[it.image].values()]), inspection.stability
                )
            )
        return findings

    def _texts(self, rereadings: list[Rereading], store: Store) -> dict[str, dict[str, str]]:
        """Post-processes the extra readings, and returns them by document and by their transform's name."""
        texts: dict[str, dict[str, str]] = {}
        for rereading in rereadings:
            entry = self._params.entry(self._benchmark, rereading.job.model_name)
            for (image, part), pages in rereading.answers(store).items():
                text = postprocess_pages(get_task(entry.task), pages, entry.postprocess)
                texts.setdefault(image, {})[part] = text
        return texts

    def _second_reader(self, job: Job, layout: str) -> Job:
        name, request = str(self._settings.hybrid), self._plan.hybrid[layout]
        return replace(
            job, model_name=name, model=self._params.models[name], request=request, require_gpu=False
        )


def combined(inspection: Inspection, findings: Sequence[Findings]) -> Findings:
    """Joins the defences: a field goes to review if any of them doubts it."""
    doubts = [
        list(dict.fromkeys([*missing(document), *(doubt for one in findings for doubt in one.doubts[place])]))
        for place, document in enumerate(inspection.documents)
    ]
    return Findings("combined", doubts, sum(one.extra_requests for one in findings))


def _warn(job: Job, message: str) -> None:
    print(f"{job.title}: {message}", file=sys.stderr)
