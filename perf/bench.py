"""A workspace whose models are served by the tests' scripted server, in this process."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from threading import Semaphore

from inputs import DataSet
from support.server import ScriptedServer
from support.workspace import Workspace

from ocrlab.params import read_yaml

WHOLE_REPLIES = "PERF_WHOLE_REPLIES"  # if this variable is set, the server ignores `stream`
_DEMOS = {"text": "demo_words", "names": "demo_names", "pages": "demo_pages"}


@contextmanager
def bench(folder: Path, sets: dict[str, DataSet], models: int = 1) -> Iterator[Workspace]:
    with ScriptedServer() as server:
        os.environ["OLLAMA_HOST"] = server.url
        workspace = Workspace(folder, server)
        server.log, server.asked = deque(maxlen=0), deque(maxlen=0)
        server.digests = {f"m{number}:latest": f"{number:064}" for number in range(models)}
        server.labels = {
            file.read_bytes(): (data, name) for data in sets.values() for name, file in data.images.items()
        }
        server.answer, server.streams = _answer, not os.environ.get(WHOLE_REPLIES)
        demos = read_yaml(folder / "params.yaml")["benchmarks"]
        changes = {
            f"models.m{number}": {"backend": "ollama", "tag": f"m{number}"} for number in range(models)
        }
        for name, data in sets.items():
            entry = demos[_DEMOS[data.task]] | {"source": {"path": str(data.labels)}, "thresholds": None}
            if data.task != "pages":
                entry["thresholds"] = {"cer": 0.02}
            if "guards" in entry:  # a second reading would time RapidOCR, not ocrlab
                entry["guards"] = entry["guards"] | {"hybrid": None}
            changes[f"benchmarks.{name}"] = entry
        listed = {"run.benchmarks": list(sets), "run.models": [f"m{number}" for number in range(models)]}
        workspace.set(changes | listed | {"run.approve_above": None})
        workspace.commit()
        yield workspace


def slowed(slots: int, seconds: float, spans: list[tuple[float, float]]) -> Callable[..., str]:
    """A server's `answer` that holds a slot for so long. Each hold's start and end go into `spans`."""
    free = Semaphore(slots)

    def answer(sample: tuple[DataSet, str], body: dict) -> str:
        with free:
            start = time.perf_counter()
            time.sleep(seconds)
            spans.append((start, time.perf_counter()))
        return _answer(sample, body)

    return answer


def elapsed(spans: list[tuple[float, float]]) -> float:
    return max(end for _, end in spans) - min(start for start, _ in spans)


def _answer(sample: tuple[DataSet, str], body: dict) -> str:
    data, name = sample
    return data.answer(name, Random(f"{body['model']}{name}"))
