"""Grades a benchmark's defences against replaced names."""

from ocrlab import workspace
from ocrlab.files import read_json, write_json


def run(benchmark: str) -> None:
    grades = {}
    # Most benchmarks have no defence, and for those nothing heavy is imported.
    if plan := read_json(workspace.PROBE / benchmark / "guard.json"):
        from ocrlab.guards.graded import grade_benchmark

        grades = grade_benchmark(benchmark, plan)
    write_json(workspace.GUARDS / f"{benchmark}.json", grades)
