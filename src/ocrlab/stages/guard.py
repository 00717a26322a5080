"""Grades a benchmark's defences against replaced names."""

from ocrlab import workspace
from ocrlab._util.files import read_json, write_json


def run(benchmark: str) -> None:
    grades = {}
    # Most benchmarks have no defence, and for those nothing heavy is imported.
    if plan := read_json(workspace.probe_file(benchmark, "guard")):
        from ocrlab.guards.grading import grade_benchmark

        grades = grade_benchmark(benchmark, plan)
    write_json(workspace.guards_file(benchmark), grades)
