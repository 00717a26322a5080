"""ocrlab beside evalscope, on one scripted server."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import inputs
from bench import bench
from measure import Cost, beside, heading, row, timed

from ocrlab._util.files import write_jsonl

_SIZES, _ROUNDS = (1000, 10_000), 3
_WHOLE_RUNS = ("`dvc repro`", "evalscope")


def harnesses(folder: Path, given: Namespace) -> None:
    """A difference of two timings is noisy, so the harnesses take turns and the median round counts."""
    costs: dict[tuple[str, int], list[Cost]] = defaultdict(list)
    for count in _SIZES:
        data = inputs.crops(folder / f"crops{count}", count, given.seed)
        for turn in range(_ROUNDS):
            for what, cost in _one_round(folder / f"{count}-{turn}", data, given):
                costs[what, count].append(cost)

    heading(f"Beside evalscope, on one server's `/v1`: the median of {_ROUNDS} rounds")
    middle = {key: sorted(runs, key=lambda cost: cost.cpu)[_ROUNDS // 2] for key, runs in costs.items()}
    for (what, count), cost in sorted(middle.items()):
        row(f"{what}, {count:,} crops", cost)
    if given.evalscope:
        print()
        _targets({key: cost.cpu for key, cost in middle.items()})


def _targets(cpu: dict[tuple[str, int], float]) -> None:
    few, many = _SIZES
    for count, target in ((few, 1), (many, 2)):
        ours, theirs = (cpu[what, count] for what in _WHOLE_RUNS)
        beside(f"A whole run of {count:,} crops, CPU s", ours, "evalscope", theirs, target)
    ours, theirs = ((cpu[what, many] - cpu[what, few]) / (many - few) * 1000 for what in _WHOLE_RUNS)
    beside("Each further sample, CPU ms", ours, "evalscope", theirs, target=2)
    ours, theirs = cpu["`ocrlab score`", few], cpu["evalscope, re-scoring", few]
    beside(f"Scoring {few:,} stored answers, CPU s", ours, "evalscope", theirs, target=2)


def _one_round(folder: Path, data: inputs.DataSet, given: Namespace) -> Iterator[tuple[str, Cost]]:
    rescore = len(data.images) == _SIZES[0]
    with bench(folder / "workspace", {"crops": data}) as workspace:
        url = f"{workspace.server.url}/v1"
        workspace.set({"models.m0": {"backend": "openai", "tag": "m0", "base_url": url}})
        yield "`dvc repro`", timed(None, "dvc", "repro", cwd=workspace.root)
        if rescore:
            answers = data.write_answers(folder / "answers.jsonl", given.seed)
            yield "`ocrlab score`", timed(None, "ocrlab", "score", data.labels, answers, cwd=folder)
        if given.evalscope:
            script = Path(__file__).with_name("evalscope_run.py")
            command = (given.evalscope, script, _as_chats(data), url, folder / "evalscope")
            yield "evalscope", timed(None, *command, cwd=folder)
            if rescore:
                yield "evalscope, re-scoring", timed(None, *command, "rescore", cwd=folder)


def _as_chats(data: inputs.DataSet) -> Path:
    def chat(label: dict) -> dict:
        image = {"type": "image_url", "image_url": {"url": str(data.images[label["image"]])}}
        content = [{"type": "text", "text": "Read the text."}, image]
        return {"messages": [{"role": "user", "content": content}], "answer": label["text"]}

    folder = data.labels.parent / "chats"
    write_jsonl(folder / "test.jsonl", map(chat, inputs.read_jsonl(data.labels)))
    return folder
