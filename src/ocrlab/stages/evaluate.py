"""Runs the official evaluator on each model's pages. Writes `{}` for a benchmark that has none."""

from ocrlab import workspace
from ocrlab._util.files import write_json
from ocrlab.params import load_params


def run(benchmark: str) -> None:
    params = load_params()
    entry = params.benchmarks[benchmark]
    figures = {}
    if entry.evaluator:
        from ocrlab.evaluator.figures import official_figures
        from ocrlab.evaluator.run import Evaluator

        evaluator = Evaluator(entry.evaluator, entry.own["cdm"], entry.evaluator_timeout)
        by_model = official_figures(evaluator, benchmark, params.models_on(benchmark))
        figures = {model: official.to_json() for model, official in by_model.items()}
    write_json(workspace.official_file(benchmark), figures)
