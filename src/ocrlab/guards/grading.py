"""The defences on a labelled benchmark."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from ocrlab import workspace
from ocrlab._util.files import Row, read_table
from ocrlab.data.selection import read_selection
from ocrlab.guards.defences import Document, Doubt
from ocrlab.guards.inspection import Guards, Outcome, combined
from ocrlab.inference.approval import clear
from ocrlab.inference.job import planned_job
from ocrlab.inference.store import open_store
from ocrlab.params import load_params
from ocrlab.scoring.metric import Rows
from ocrlab.scoring.names.document import Reading, bare
from ocrlab.scoring.names.fields import PERSON


def grade_benchmark(benchmark: str, plan: dict[str, Any]) -> dict[str, list[Row]]:
    """For each listed model: no defence, each one that is set, and all of them together."""
    params = load_params()
    guards, selection = Guards(params, benchmark, plan), read_selection(workspace.samples_file(benchmark))
    inspected = {}
    for model in params.run.models:
        rows, _ = read_table(workspace.scores_file(benchmark, model), ["prediction", "nrr", "fields"])
        job = planned_job(params, benchmark, model, selection)
        inspection = guards.prepare(job, [row["prediction"] for row in rows])
        if inspection.finds_nothing:
            print(
                f"{job.title}: no answer has a field of guards.template, so no defence is graded.",
                file=sys.stderr,
            )
        else:
            inspected[model] = inspection, rows
    grades = {}
    with open_store() as store:
        clear(
            [job for inspection, _ in inspected.values() for job in inspection.jobs],
            store,
            params.run.approve_above,
        )
        for model, (inspection, rows) in inspected.items():
            outcomes = guards.inspect(inspection, store)
            together = [combined(inspection, outcomes)] * (len(outcomes) > 1)
            undefended = Outcome("none", [[] for _ in rows])
            grades[model] = [
                grade(one, inspection.documents, rows) for one in (undefended, *outcomes, *together)
            ]
    return grades


def grade(outcome: Outcome, documents: Sequence[Document], rows: Rows) -> dict[str, Any]:
    """`wrong_let_through` is over all documents with a name, so with no defence it is NRR."""
    named = wrong = let_through = good = reviewed = 0
    for document, doubts, row in zip(documents, outcome.doubts, rows, strict=True):
        if row["nrr"] is None:
            continue
        errors = [reading for reading in json.loads(row["fields"]) if reading["error"]]
        wrong_names = [reading for reading in errors if reading["kind"] == PERSON]
        is_good = not wrong_names and not any(reading["name"] in document.form for reading in errors)
        named += 1
        wrong += bool(wrong_names)
        let_through += not all(_is_doubted(reading, document, doubts) for reading in wrong_names)
        good += is_good
        reviewed += is_good and bool(doubts)
    return {
        "defence": outcome.defence,
        "wrong_let_through": let_through / named if named else None,
        "good_to_review": reviewed / good if good else None,
        "extra_requests": outcome.extra_requests,
        "documents": named,
        "wrong_documents": wrong,
        "let_through_documents": let_through,
        "good_documents": good,
        "reviewed_good_documents": reviewed,
    }


def _is_doubted(reading: Reading, document: Document, doubts: list[Doubt]) -> bool:
    """A doubt about another field does not count: nobody would look at this one."""
    if reading["name"] in document.form:
        return any(doubt.field == reading["name"] for doubt in doubts)
    # The labels name their fields otherwise, so go by the value. A field that was not found has none.
    return any(bare(doubt.value) in (bare(reading["found"]), "") for doubt in doubts)
