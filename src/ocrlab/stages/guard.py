"""Grades a benchmark's defences against replaced names."""

from dataclasses import asdict

from ocrlab import workspace
from ocrlab._util.files import read_json, write_json


def run(benchmark: str) -> None:
    stored = {}
    # Most benchmarks have no defence, and for those nothing heavy is imported.
    if plan := read_json(workspace.probe_file(benchmark, "guard")):
        from ocrlab.guards.grading import grade_benchmark
        from ocrlab.guards.inspection import GuardPlan
        from ocrlab.records import from_json

        grades = grade_benchmark(benchmark, from_json(GuardPlan, plan))
        stored = {model: list(map(asdict, own)) for model, own in grades.items()}
    write_json(workspace.guards_file(benchmark), stored)
