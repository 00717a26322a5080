"""Grades the defences on a labelled benchmark. This is the only place where the guards meet labels."""

import sys
from collections.abc import Sequence

from ocrlab import workspace
from ocrlab._util.files import read_table
from ocrlab.data.selection import read_selection
from ocrlab.errors import UserError
from ocrlab.guards.defences import Document, Doubt
from ocrlab.guards.inspection import Findings, GuardPlan, Guards, combined
from ocrlab.inference.approval import clear
from ocrlab.inference.job import planned_job
from ocrlab.inference.store import open_store
from ocrlab.params import load_params
from ocrlab.records import Grade
from ocrlab.scoring.metric import Rows
from ocrlab.scoring.names.fields import PERSON, Reading, readings_of
from ocrlab.scoring.names.letters import bare


def grade_benchmark(benchmark: str, plan: GuardPlan) -> dict[str, list[Grade]]:
    """Grades, for each listed model, no defence, each one that is set, and all of them together."""
    params = load_params()
    guards, selection = Guards(params, benchmark, plan), read_selection(workspace.samples_file(benchmark))
    inspected = {}
    for model in params.models_on(benchmark):
        rows, _ = read_table(
            workspace.scores_file(benchmark, model), ["prediction", "flags", "nrr", "fields"]
        )
        job = planned_job(params, benchmark, model, selection)
        inspection = guards.prepare(job, selection.samples, rows)
        if params.benchmarks[benchmark].guards.known_names:
            _check_kinds(inspection.documents, rows)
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
            findings = guards.inspect(inspection, store)
            if len(findings) > 1:
                findings.append(combined(inspection, findings))
            undefended = Findings("none", [[] for _ in rows])
            grades[model] = [grade(one, inspection.documents, rows) for one in (undefended, *findings)]
    return grades


def _check_kinds(documents: Sequence[Document], rows: Rows) -> None:
    """Refuses a template that would keep a labelled person from the known-name list."""
    for document, row in zip(documents, rows, strict=True):
        for labelled in readings_of(row):
            slot = document.form.get(labelled["name"])
            if slot and labelled["kind"] == PERSON and slot.kind != PERSON:
                raise UserError(
                    f"guards.template: {labelled['name']} is a person in the labels, and has the kind "
                    f"'{slot.kind}' here, so `known_names` would not check it. Write `kind: person`."
                )


def grade(findings: Findings, documents: Sequence[Document], rows: Rows) -> Grade:
    """Counts the wrong names that a defence lets through, and the good documents that it doubts.

    A document with an unsure name is not known to be either, so it is counted apart.
    """
    named = wrong = let_through = unsure = good = reviewed = 0
    for document, doubts, row in zip(documents, findings.doubts, rows, strict=True):
        if row["nrr"] is None:
            continue
        readings = readings_of(row)
        faults = [reading for reading in readings if reading["verdict"] != "right"]
        names = [reading for reading in faults if reading["kind"] == PERSON]
        labelled = {reading["name"] for reading in readings}
        missed = {it["verdict"] for it in names if not _is_doubted(it, document, doubts, labelled)}
        is_good = not names and not any(reading["name"] in document.form for reading in faults)
        named += 1
        wrong += any(reading["verdict"] == "wrong" for reading in names)
        let_through += "wrong" in missed
        unsure += missed == {"unsure"}
        good += is_good
        reviewed += is_good and bool(doubts)
    return Grade(
        defence=findings.defence,
        wrong_let_through=let_through / named if named else None,
        good_to_review=reviewed / good if good else None,
        extra_requests=findings.extra_requests,
        documents=named,
        wrong_documents=wrong,
        let_through_documents=let_through,
        good_documents=good,
        reviewed_good_documents=reviewed,
        unsure_let_through_documents=unsure,
    )


def _is_doubted(reading: Reading, document: Document, doubts: list[Doubt], labelled: set[str]) -> bool:
    """Says whether this field is doubted. A doubt about another would make nobody look at it."""
    if reading["name"] in document.form:
        return any(doubt.field == reading["name"] for doubt in doubts)
    # The template may name the field otherwise, so go by what was read.
    found = bare(reading["found"])
    return bool(found) and any(bare(it.value) == found and it.field not in labelled for it in doubts)
