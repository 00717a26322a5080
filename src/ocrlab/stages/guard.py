"""Grades a benchmark's defences against replaced names."""

from dataclasses import asdict, replace

from ocrlab import workspace
from ocrlab._util.files import read_json, write_json


def run(benchmark: str) -> None:
    stored = {}
    # Most benchmarks have no defence, and for those nothing heavy is imported.
    if plan := read_json(workspace.probe_file(benchmark, "guard")):
        from ocrlab.guards.grading import grade_benchmark
        from ocrlab.guards.inspection import GuardPlan
        from ocrlab.params import load_params
        from ocrlab.pipeline.freshness import defence_stamp
        from ocrlab.records import from_json

        params = load_params()
        for model, grades in grade_benchmark(benchmark, from_json(GuardPlan, plan)).items():
            inputs = defence_stamp(params, benchmark, model)
            stored[model] = [asdict(replace(grade, inputs=inputs)) for grade in grades]
    write_json(workspace.guards_file(benchmark), stored)
