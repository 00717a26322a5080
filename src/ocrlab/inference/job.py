"""A job: one request to one model, for many images."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from ocrlab import workspace
from ocrlab.backends.base import Model
from ocrlab.data.selection import Selection, sent_images
from ocrlab.inference.request import Request
from ocrlab.inference.store import Store
from ocrlab.params import Params
from ocrlab.sample import Sample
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

    @cached_property
    def keys(self) -> list[str]:
        return [self.request.key(image_hash) for image_hash in self.image_hashes]

    def pending(self, store: Store) -> dict[str, str]:
        """Sample name to key, for each answer that is still to ask for. Equal images are asked for once."""
        names = {key: sample.image for sample, key in zip(self.samples, self.keys, strict=True)}
        return {names[key]: key for key in store.missing(names)}


def benchmark_job(params: Params, benchmark: str, model: str, request: Request, selection: Selection) -> Job:
    entry = params.benchmarks[benchmark]
    return Job(
        benchmark,
        model,
        params.models[model],
        request,
        selection.samples,
        selection.sent_hashes,
        lambda names: sent_images(workspace.dataset_file(benchmark), names, selection.about["min_side"]),
        timeout=params.run.timeout or get_task(entry.task).timeout,
        concurrency=params.run.concurrency,
        require_gpu=entry.require_gpu,
    )
