"""Times the library's functions in a process of their own. Arguments: SEED SCALE."""

import sys
import time
from pathlib import Path
from random import Random

import inputs

from ocrlab.data.labels import read_labels
from ocrlab.guards.known_names import KnownNames
from ocrlab.tasks import ScoreSettings, get_task

seed, scale = map(int, sys.argv[1:])
lines = ["| what | CPU s |", "|---|--:|"]
for make, count in ((inputs.crops, 3706 * scale), (inputs.documents, 500 * scale)):
    data = make(Path(make.__name__), count, seed)
    task, samples = get_task(data.task), read_labels(data.labels)
    answers = [data.answer(sample.image, Random(sample.image)) for sample in samples]
    start = time.process_time()
    task.score(samples, answers, ScoreSettings())
    lines.append(f"| scoring {count:,} {make.__name__} | {time.process_time() - start:.2f} |")

listed, strangers = inputs.people(100_000, seed), inputs.people(1000, seed + 1)
start = time.process_time()
known = KnownNames(listed)
for name in strangers:
    known.close_to(name)
lines.append(
    f"| 1,000 unlisted names against a list of 100,000, with indexing | {time.process_time() - start:.2f} |"
)
Path("library.md").write_text("\n".join(lines))
