"""Packs a benchmark's labels and images into one file."""

from dataclasses import replace

from ocrlab import workspace
from ocrlab.data.dataset import write_dataset
from ocrlab.data.fetch import fetch
from ocrlab.errors import refuse
from ocrlab.params import load_params
from ocrlab.pipeline.probes import FetchProbe
from ocrlab.tasks import get_task


def run(benchmark: str) -> None:
    entry = load_params().benchmarks[benchmark]
    locked = FetchProbe.read(benchmark).source
    fetched = fetch(entry.source, entry.label_format, locked.content)
    refuse(benchmark, get_task(entry.task).problems(fetched.samples))
    origin = replace(fetched.origin, stamp=locked.stamp)
    write_dataset(workspace.dataset_file(benchmark), fetched.samples, fetched.images(), origin)
