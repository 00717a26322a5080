"""The rates that docs/names.md gives for real forms and receipts, with both styles of label."""

import json
from collections import Counter
from random import Random

import pytest
from support.needs import SHARED, needs_shared

from ocrlab.scoring.names.document import read_document
from ocrlab.scoring.names.fields import read_fields

pytestmark = needs_shared
STYLES = ["labels.jsonl", "labels.cells.jsonl"]
STRANGE = "鑫華明芳偉玲強麗軍燕"


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def documents(style, part=slice(None)):
    """Yields each label with an engine's answer, and the known verdicts by field."""
    for folder in (SHARED / "data/forms", SHARED / "data/forms/receipts"):
        known = [row for row in lines(folder / "verdicts.jsonl") if not row.get("label_error")]
        for model in ("ppocr", "tesseract"):
            answers = {row["image"]: row["text"] for row in lines(folder / f"{model}.answers.jsonl")}
            for label in lines(folder / style)[part]:
                truth = {
                    it["field"]: it for it in known if (it["model"], it["image"]) == (model, label["image"])
                }
                yield label, answers[label["image"]], truth, model


def read(label, answer):
    text = "" if label.get("values_only") else label["text"]
    return {it["name"]: it for it in read_document(text, read_fields(text, label), answer)[0]}


def real_verdicts(cases):
    """Yields each judged field as `(should be right, reading)`."""
    for label, answer, truth, _ in cases:
        readings = read(label, answer)
        for name, known in truth.items():
            # The known verdicts compare text. 30 May 2018 is the date 30 MAY 2018 all the same.
            is_same = known["kind"] in ("date", "amount") and "differs_only_in" in known
            yield known["should_be_right"] or is_same, readings[name]


def injected(cases, seed=0):
    """Puts errors into names that an engine read right, and yields each with its reading."""
    rng = Random(seed)
    for label, answer, truth, _ in cases:
        people = [it for it in truth.values() if it["kind"] == "person" and it["should_be_right"]]
        people = [it for it in people if answer.count(it["value"]) == 1]
        for person in people:
            name = person["value"]
            changes = [("dropped", "")]
            for at in range(len(name)):
                extra = rng.choice([it for it in STRANGE if it not in name])
                changes += [
                    ("changed", name[:at] + extra + name[at + 1 :]),
                    ("dropped", name[:at] + name[at + 1 :]),
                ]
                changes += [("added", name[:at] + extra + name[at:])]
            for kind, wrong in [*changes, ("added", name + extra)]:
                yield kind, read(label, answer.replace(name, wrong))[person["field"]]
            for other in (it["value"] for it in people if it["value"] != name):
                swapped = answer.replace(name, "\0").replace(other, name).replace("\0", other)
                yield "swapped", read(label, swapped)[person["field"]]


@pytest.mark.parametrize("style", STYLES)
def test_real_answers_get_their_known_verdicts(style):
    counts = Counter((truth, reading["verdict"]) for truth, reading in real_verdicts(documents(style)))
    good = sum(count for (truth, _), count in counts.items() if truth)
    assert counts.total() == 324
    assert counts[True, "wrong"] <= 0.01 * good
    assert counts[True, "unsure"] + counts[False, "unsure"] <= 0.03 * counts.total()
    assert counts[False, "right"] == 0


@pytest.mark.parametrize("style", STYLES)
def test_errors_put_into_real_answers_are_not_right(style):
    found = list(injected(documents(style)))
    assert {kind for kind, _ in found} == {"changed", "added", "dropped", "swapped"}
    assert sum(reading["verdict"] == "right" for _, reading in found) <= 0.01 * len(found)
