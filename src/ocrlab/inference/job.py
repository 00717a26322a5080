"""A job: one request to one model, for many images."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from ocrlab import workspace
from ocrlab._util.hashing import hash_json
from ocrlab.backends.base import LiveModel, Model, RecordedModel
from ocrlab.data.selection import Selection, sent_images
from ocrlab.inference.preflight import Order
from ocrlab.inference.request import Request
from ocrlab.inference.store import Store
from ocrlab.params import Params
from ocrlab.records import Sample
from ocrlab.tasks import get_task


@dataclass(frozen=True)
class Job:
    benchmark: str
    model_name: str
    model: Model
    request: Request
    samples: list[Sample]
    image_hashes: list[str]  # of the bytes sent, in the samples' order
    images: Callable[[Collection[str]], Iterator[tuple[str, bytes]]]  # those bytes, for the named samples
    timeout: float = 180
    concurrency: int = 1
    require_gpu: bool = False
    expected_flags: frozenset[str] = frozenset()  # normal for the task, so not shown in the smoke run

    @property
    def title(self) -> str:
        return f"{self.model_name} on {self.benchmark}"

    @cached_property
    def keys(self) -> list[str]:
        if isinstance(self.model, RecordedModel):
            return [self.request.key(f"{self.benchmark}/{sample.id}") for sample in self.samples]
        return [self.request.key(image_hash) for image_hash in self.image_hashes]

    @cached_property
    def signature(self) -> str:
        """This request for these images: what an approval holds for. Labels and names play no part."""
        return hash_json(sorted(set(self.keys)))

    @property
    def order(self) -> Order:
        assert isinstance(self.model, LiveModel)
        return Order(self.model_name, self.model, self.request, self.timeout, self.require_gpu)

    def only(self, samples: list[Sample]) -> Self:
        hashes = {sample.id: sent for sample, sent in zip(self.samples, self.image_hashes, strict=True)}
        return replace(self, samples=samples, image_hashes=[hashes[sample.id] for sample in samples])

    def pending(self, store: Store) -> dict[str, str]:
        """Sample name to key, for each answer that is still to ask for. Equal images are asked for once."""
        names = {key: sample.id for sample, key in zip(self.samples, self.keys, strict=True)}
        return {names[key]: key for key in store.missing(names)}


def benchmark_job(params: Params, benchmark: str, model: str, request: Request, selection: Selection) -> Job:
    entry = params.benchmarks[benchmark]
    task = get_task(entry.task)
    return Job(
        benchmark,
        model,
        params.models[model],
        request,
        selection.samples,
        selection.sent_hashes,
        lambda names: sent_images(workspace.dataset_file(benchmark), selection, names),
        timeout=params.run.timeout or task.timeout,
        concurrency=params.run.concurrency,
        require_gpu=entry.require_gpu,
        expected_flags=task.expected_flags,
    )
