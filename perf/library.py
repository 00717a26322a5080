"""Times the library's functions in a process of their own. Arguments: SEED SCALE."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

import inputs
import jiwer

from ocrlab.guards.defences import KnownNames
from ocrlab.tasks import read_task_labels

seed, scale = map(int, sys.argv[1:])
lines = ["| what | CPU s |", "|---|--:|"]


@contextmanager
def timed(what: str) -> Iterator[None]:
    start = time.process_time()
    yield
    lines.append(f"| {what} | {time.process_time() - start:.2f} |")


for make, count in ((inputs.crops, 3706 * scale), (inputs.documents, 500 * scale)):
    data = make(Path(make.__name__), count, seed)
    task, samples = read_task_labels(data.labels, data.task)
    answers = [data.answer(sample.id, Random(sample.id)) for sample in samples]
    with timed(f"scoring {count:,} {make.__name__}"):
        task.summarise(task.score(samples, answers, task.settings()))
    with timed("– `jiwer.cer` alone, on the same"):
        jiwer.cer([sample.text for sample in samples], answers)

listed, strangers = inputs.people(100_000, seed), inputs.people(1000, seed + 1)
with timed("indexing a list of 100,000 names"):
    known = KnownNames(listed)
    known.close_to(strangers[0])
with timed("suggestions for 1,000 names from that list"):
    for name in strangers:
        known.close_to(name)
Path("library.md").write_text("\n".join(lines))
