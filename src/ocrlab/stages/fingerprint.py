"""Checks the data against its pin, applies `run.limit`, and hashes the images that will be sent."""

from ocrlab import workspace
from ocrlab.data.selection import select, write_selection
from ocrlab.errors import UserError
from ocrlab.params import load_params


def run(benchmark: str) -> None:
    params = load_params()
    entry = params.benchmarks[benchmark]
    selection = select(workspace.dataset_file(benchmark), params.run.limit, entry.min_side, entry.pdf_side)
    found, count = selection.facts.whole_fingerprint, selection.facts.whole_samples
    if entry.fingerprint not in (None, found):
        raise UserError(
            f"{benchmark} is not the pinned data: its {count:,} samples have the fingerprint {found}.\n"
            f"Check the source, or change benchmarks.{benchmark}.fingerprint if the difference is meant."
        )
    write_selection(workspace.samples_file(benchmark), selection)
