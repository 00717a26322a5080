"""Packs a benchmark's labels and images into one file."""

from ocrlab import workspace
from ocrlab._util.files import read_json
from ocrlab.data.dataset import write_dataset
from ocrlab.data.fetch import fetch
from ocrlab.errors import refuse
from ocrlab.params import load_params
from ocrlab.tasks import get_task


def run(benchmark: str) -> None:
    entry = load_params().benchmarks[benchmark]
    fetched = fetch(entry.source, read_json(workspace.probe_file(benchmark, "fetch"))["more"])
    refuse(benchmark, get_task(entry.task).problems(fetched.samples))
    write_dataset(workspace.dataset_file(benchmark), fetched.samples, fetched.images(), fetched.origin)
