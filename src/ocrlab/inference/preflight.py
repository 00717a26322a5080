"""Finds all that would stop the models from being asked, before any long work."""

from collections.abc import Sequence

from ocrlab.backends.base import Outage
from ocrlab.inference import ray
from ocrlab.inference.job import Job, on_nodes
from ocrlab.inference.worker import check_unloaded, load


def find_problems(jobs: Sequence[Job], loading: bool = True) -> list[str]:
    """Lists the problems of live models, wherever each will be asked. Without `loading` it loads none."""
    problems = _problems_here([job for job in jobs if not on_nodes(job.model)], loading)
    spread = [job.without_samples() for job in jobs if on_nodes(job.model)]
    for name, model in {job.model_name: job.model for job in spread}.items():
        try:
            ray.identify(model)
        except Outage as error:
            problems.append(f"{name}: {error}")
            spread = [job for job in spread if job.model_name != name]
    if spread:
        for node, found in ray.on_each_node(_problems_here, spread, loading):
            problems += [f"node {node}: {problem}" for problem in found]
    return problems


def _problems_here(jobs: Sequence[Job], loading: bool) -> list[str]:
    """Tries the models on this machine, one at a time."""
    problems = []
    for job in {(it.model_name, it.request.signature, it.require_gpu): it for it in jobs}.values():
        try:
            if loading and job.live_model.tried_in_preflight:
                with load(job):
                    pass
            else:
                check_unloaded(job)
        except Outage as error:
            problems += [f"{job.model_name}: {problem}" for problem in error.args]
    return list(dict.fromkeys(problems))
