"""The jobs of a workspace, from the files that `probe` and `fingerprint` wrote."""

from ocrlab import workspace
from ocrlab._util.files import read_json
from ocrlab.data.selection import Selection, read_selection
from ocrlab.inference.job import Job, benchmark_job
from ocrlab.inference.request import Request
from ocrlab.params import Params


def planned_job(params: Params, benchmark: str, model: str, selection: Selection) -> Job:
    request = Request.from_json(read_json(workspace.plan_file(benchmark, model))["request"])
    return benchmark_job(params, benchmark, model, request, selection)


def planned_jobs(params: Params, so_far: bool = False) -> list[Job]:
    """With `so_far`, the jobs that the pipeline has not reached yet are left out."""
    jobs = []
    for benchmark in params.run.benchmarks:
        if so_far and not workspace.samples_file(benchmark).exists():
            continue
        selection = read_selection(workspace.samples_file(benchmark))
        models = [it for it in params.run.models if not so_far or workspace.plan_file(benchmark, it).exists()]
        jobs += [planned_job(params, benchmark, model, selection) for model in models]
    return jobs
