"""The jobs of a workspace, from the files that `probe` and `fingerprint` wrote."""

from ocrlab import workspace
from ocrlab.data.selection import Selection, read_selection
from ocrlab.files import read_json
from ocrlab.inference.job import Job, benchmark_job
from ocrlab.inference.request import Request
from ocrlab.params import Params


def planned_job(params: Params, benchmark: str, model: str, selection: Selection) -> Job:
    request = Request.from_json(read_json(workspace.plan_file(benchmark, model))["request"])
    return benchmark_job(params, benchmark, model, request, selection)


def planned_jobs(params: Params) -> list[Job]:
    jobs = []
    for benchmark in params.run.benchmarks:
        selection = read_selection(workspace.samples_file(benchmark))
        jobs += [planned_job(params, benchmark, model, selection) for model in params.run.models]
    return jobs
