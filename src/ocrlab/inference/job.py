"""Describes a run: a `Request` is what determines an answer, and a `Job` asks it for many images."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from ocrlab import workspace
from ocrlab._util import cluster
from ocrlab._util.files import read_json
from ocrlab._util.hashing import hash_bytes, hash_json
from ocrlab.backends.base import LiveModel, Model, Question, Recipe, RecordedModel
from ocrlab.data.formats.base import TABLE, LabelFormat
from ocrlab.errors import UserError
from ocrlab.inference.store import Store
from ocrlab.params import Params
from ocrlab.records import Conditions, Identity, Notice, Sample
from ocrlab.tasks import get_task

if TYPE_CHECKING:
    from ocrlab.data.selection import Selection

# Raise this by hand when a change to our code would change a model's answer. Everything is then asked again.
PROTOCOL = 1
QUESTION = "{question}"  # where a prompt takes each sample's own question
OWN_RECIPE = Notice("own_recipe")


@dataclass(frozen=True)
class Request:
    """Holds all that determines an answer, beside the image."""

    backend: str
    identity: Identity
    settings: dict[str, Any]
    notices: list[Notice] = field(default_factory=list, compare=False)  # the backend's; they are in no key

    @cached_property
    def signature(self) -> str:
        identity = self.identity
        return hash_json([PROTOCOL, self.backend, identity.digest, identity.server_version, self.settings])

    @property
    def conditions(self) -> Conditions:
        """Returns the request in a flat form, for people to compare."""
        settings = dict(self.settings)
        options = {f"options.{name}": value for name, value in settings.pop("options", {}).items()}
        identity = {"digest": self.identity.digest, "server_version": self.identity.server_version}
        return Conditions({"backend": self.backend, **identity, **settings, **options})

    def key(self, image_hash: str) -> str:
        """Returns the answer's key in the store."""
        return hash_bytes(f"{self.signature}{image_hash}".encode())

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Self:
        notices = [Notice(**notice) for notice in value["notices"]]
        return cls(value["backend"], Identity(**value["identity"]), value["settings"], notices)


def plan_request(params: Params, benchmark: str, model: str, identity: Identity) -> Request:
    """Builds the request from the shared protocol and, where the model has one, its own recipe."""
    entry, asked = params.entry(benchmark, model), params.models[model]
    recipe = params.recipe(benchmark, model) or Recipe()
    question = Question(
        entry.layout,
        entry.read_prompt(),
        entry.options,
        entry.json_schema,
        params.section(asked.backend),
        recipe.options,
        recipe.system,
        recipe.prompt_first,
        entry.cut_loops,
    )
    try:
        settings, notices = asked.settings(question, identity), asked.notices(question, identity)
    except UserError as error:
        raise UserError(f"params.yaml: {benchmark} with {model}: {error}") from error
    if get_task(entry.task).question:
        if (prompt := settings.get("prompt")) and QUESTION not in prompt:
            raise UserError(f"params.yaml: {benchmark} with {model}: the prompt must hold {QUESTION}")
        if not prompt and isinstance(asked, LiveModel):
            notices = [Notice("not_asked"), *notices]
    if recipe.max_side:
        settings["max_side"] = recipe.max_side
    if recipe.model_fields_set:
        notices = [OWN_RECIPE, *notices]
    return Request(asked.backend, identity, settings, notices)


class Query(NamedTuple):
    """Holds what is sent for one sample."""

    image: bytes
    prompt: str | None = None  # None: the request's


def _no_images(names: Collection[str]) -> Iterator[tuple[str, bytes]]:
    return iter(())


@dataclass(frozen=True)
class Job:
    """Asks one model one request for many images. One with no samples serves to check and load the model."""

    benchmark: str
    model_name: str
    model: Model
    request: Request
    samples: list[Sample] = field(default_factory=list)
    image_hashes: list[str] = field(default_factory=list)  # of the bytes sent, in the samples' order
    images: Callable[[Collection[str]], Iterator[tuple[str, bytes]]] = _no_images  # those bytes, by name
    timeout: float = 180
    back_off: tuple[float, ...] = (2, 5)  # the seconds between a request's attempts
    concurrency: int = 1
    require_gpu: bool = False
    expected_flags: frozenset[str] = frozenset()  # normal for the task, so not shown in the smoke run
    label_format: LabelFormat = TABLE  # it also says how recorded answers are laid out
    question: Callable[[Sample], str] | None = None  # gives a sample's own question, if the task has them

    @property
    def title(self) -> str:
        return f"{self.model_name} on {self.benchmark}"

    @cached_property
    def keys(self) -> list[str]:
        if isinstance(self.model, RecordedModel):
            return [self.request.key(f"{self.benchmark}/{sample.id}") for sample in self.samples]
        if self.prompts:
            pairs = zip(self.image_hashes, self.samples, strict=True)
            return [self.request.key(hash_json([image, self.prompts[it.id]])) for image, it in pairs]
        return [self.request.key(image_hash) for image_hash in self.image_hashes]

    @cached_property
    def prompts(self) -> dict[str, str]:
        """Maps each sample to its own prompt. It is empty if all have the request's."""
        if not self.question or not (prompt := self.request.settings.get("prompt")):
            return {}
        return {sample.id: prompt.replace(QUESTION, self.question(sample)) for sample in self.samples}

    def queries(self, names: Collection[str]) -> Iterator[tuple[str, Query]]:
        """Yields each of these samples' names with what is sent for it."""
        from ocrlab.data.images import shrink

        max_side = self.request.settings.get("max_side")
        for name, image in self.images(names):
            yield name, Query(shrink(image, max_side) if max_side else image, self.prompts.get(name))

    @cached_property
    def signature(self) -> str:
        """Identifies this request for these images, whatever their labels. An approval holds for it."""
        return hash_json(sorted(set(self.keys)))

    @property
    def live_model(self) -> LiveModel:
        assert isinstance(self.model, LiveModel)
        return self.model

    def without_samples(self) -> Self:
        """Returns the part of the job that can be sent to another machine."""
        return replace(self, samples=[], image_hashes=[], images=_no_images, label_format=TABLE)

    def only(self, samples: list[Sample]) -> Self:
        hashes = {sample.id: sent for sample, sent in zip(self.samples, self.image_hashes, strict=True)}
        return replace(self, samples=samples, image_hashes=[hashes[sample.id] for sample in samples])

    def pending(self, store: Store) -> dict[str, str]:
        """Maps each unanswered sample's name to its key. Equal images are asked for once."""
        names = {key: sample.id for sample, key in zip(self.samples, self.keys, strict=True)}
        return {names[key]: key for key in store.missing(names)}


def empty_job(params: Params, benchmark: str, model: str, request: Request) -> Job:
    entry = params.benchmarks[benchmark]
    task = get_task(entry.task)
    return Job(
        benchmark,
        model,
        params.models[model],
        request,
        timeout=params.run.timeout or task.timeout,
        back_off=task.back_off,
        concurrency=params.run.concurrency,
        require_gpu=entry.require_gpu,
        expected_flags=task.expected_flags,
        label_format=task.labels,
        question=task.question,
    )


def benchmark_job(
    params: Params, benchmark: str, model: str, request: Request, selection: "Selection"
) -> Job:
    """Returns the job that asks for each page. An answer that was recorded is of its whole sample."""
    samples = selection.samples if isinstance(params.models[model], RecordedModel) else selection.by_page
    return replace(
        empty_job(params, benchmark, model, request),
        samples=samples,
        image_hashes=[selection.sent_hashes[sample.pages[0]] for sample in samples],
        images=lambda names: selection.sent_images(workspace.dataset_file(benchmark), names),
    )


def planned_job(params: Params, benchmark: str, model: str, selection: "Selection") -> Job:
    """Returns the job that `probe` and `fingerprint` have planned."""
    request = Request.from_json(read_json(workspace.plan_file(benchmark, model))["request"])
    return benchmark_job(params, benchmark, model, request, selection)


def planned_jobs(params: Params, so_far: bool = False) -> list[Job]:
    """Lists the workspace's jobs. With `so_far`, it leaves out those that are not planned yet."""
    from ocrlab.data.selection import read_selection  # it loads pyarrow, which `probe` does without

    jobs = []
    for benchmark in params.run.benchmarks:
        if so_far and not workspace.samples_file(benchmark).exists():
            continue
        selection = read_selection(workspace.samples_file(benchmark))
        models = [it for it in params.models_on(benchmark) if not so_far or _is_planned(benchmark, it)]
        jobs += [planned_job(params, benchmark, model, selection) for model in models]
    return jobs


def _is_planned(benchmark: str, model: str) -> bool:
    return (plan := workspace.plan_file(benchmark, model)).exists() and bool(read_json(plan))


def entry_hash(model: Model) -> str:
    """Identifies a model's entry in params.yaml by the keys that say which weights answer."""
    return hash_json(model.model_dump(exclude={*model.remarks, "recipe"}, exclude_defaults=True))[:16]


def change_of(planned: Identity, live: Identity) -> str | None:
    """Says how a model has changed, if that would change its answers' keys."""
    if live.digest != planned.digest:
        return f"its digest changed from {planned.digest[:12]} to {live.digest[:12]}"
    if live.server_version != planned.server_version:
        return f"its version changed from {planned.server_version} to {live.server_version}"
    return None


def on_nodes(model: Model) -> bool:
    """Tells whether the nodes of a Ray cluster ask this model, in place of this machine."""
    return bool(cluster.address()) and isinstance(model, LiveModel) and model.on_each_node
