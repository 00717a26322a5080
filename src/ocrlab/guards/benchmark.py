"""The defences on a labelled benchmark."""

import sys
from typing import Any

from ocrlab import workspace
from ocrlab._util.files import Row, read_table
from ocrlab.data.selection import read_selection
from ocrlab.guards.grading import grade
from ocrlab.guards.inspection import Guards, Outcome, combined
from ocrlab.inference.gate import clear
from ocrlab.inference.planned import planned_job
from ocrlab.inference.store import open_store
from ocrlab.params import load_params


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
