"""CPU time of scoring documents, and of checking names against a long list.

python perf/names.py
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from random import Random
from time import process_time

import jiwer

from ocrlab.data.synth.documents import word_documents
from ocrlab.guards.known_names import KnownNames
from ocrlab.sample import Sample
from ocrlab.scoring.explain.shape import TABLE
from ocrlab.tasks import ScoreSettings, get_task

DOCUMENTS, LENGTH, LISTED, ASKED = 500, 1600, 100_000, 500
with TABLE.open(encoding="utf-8") as table:
    COMMON = [line[0] for line in islice(table, 3000)]
rng = Random(0)


@contextmanager
def timed(what: str, each: int = 1) -> Iterator[None]:
    start = process_time()
    yield
    print(f"{what}: {(process_time() - start) * 1000 / each:,.2f} ms")


def long_documents() -> Iterator[Sample]:
    for number, (wording, _) in enumerate(word_documents(DOCUMENTS, 0)):
        text = wording.text
        while len(text) < LENGTH:
            first, second = ("".join(rng.choices(COMMON[:600], k=18)) for _ in range(2))
            text += f"\n甲方{first}，乙方{second}。"
        yield Sample(str(number), text[:LENGTH], {}, {"fields": wording.fields})


def misread(text: str, rate: float) -> str:
    return "".join(
        rng.choice(["", rng.choice(COMMON), letter + rng.choice(COMMON)]) if rng.random() < rate else letter
        for letter in text
    )


def as_markdown(text: str) -> str:
    return "以下是圖片中的文字：\n\n# " + re.sub("(?m)^(.{2,4})：", r"- **\1**: ", text)


def score_documents() -> None:
    task, samples = get_task("names"), list(long_documents())
    for rate, layout in ((0.02, str), (0.02, as_markdown), (0.1, str)):
        answers = [layout(misread(sample.text, rate)) for sample in samples]
        how = f"{rate:.0%} misread" + ", as Markdown" * (layout is as_markdown)
        with timed(f"{DOCUMENTS} documents of {LENGTH:,} characters, {how}"):
            task.summarise(task.score(samples, answers, ScoreSettings()))
        with timed("  jiwer.cer alone"):
            jiwer.cer([sample.text for sample in samples], answers)


def check_names() -> None:
    def name() -> str:
        return rng.choice("陳林黃張李王吳劉蔡楊") + "".join(
            rng.choices(COMMON[:1000], k=rng.choice([1, 2, 2, 2]))
        )

    names: set[str] = set()
    while len(names) < LISTED:
        names.add(name())
    with timed(f"indexing {LISTED:,} names"):
        known = KnownNames(names)
        known.close_to("王建國")
    unlisted = list(islice((one for one in iter(name, None) if one not in known), ASKED))
    with timed("  each unlisted name, with suggestions", ASKED):
        for one in unlisted:
            known.close_to(one)


if __name__ == "__main__":
    score_documents()
    check_names()
