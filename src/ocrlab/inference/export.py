"""A run's raw answers as a DVC output. The first line is the manifest; then a line per sample."""

from itertools import chain
from pathlib import Path

from ocrlab.files import Row, read_jsonl, write_jsonl
from ocrlab.inference.job import Job
from ocrlab.inference.store import Answer


def write_export(path: Path, manifest: Row, job: Job, answers: list[Answer]) -> None:
    rows = (
        {"image": sample.image, "key": key, **answer}
        for sample, key, answer in zip(job.samples, job.keys, answers, strict=True)
    )
    write_jsonl(path, chain([manifest], rows))


def read_export(path: Path) -> tuple[Row, list[Answer]]:
    manifest, *answers = read_jsonl(path)
    return manifest, answers
