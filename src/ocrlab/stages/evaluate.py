"""Runs the official evaluator on each model's pages. Writes `{}` for a benchmark that has none."""

from ocrlab import workspace
from ocrlab._util.files import read_json, write_json


def run(benchmark: str) -> None:
    figures = {}
    # Most benchmarks have no evaluator, and for those nothing heavy is imported.
    if read_json(workspace.probe_file(benchmark, "evaluate"))["settings"]["evaluator"]:
        from ocrlab.evaluator.figures import official_figures
        from ocrlab.evaluator.run import Evaluator
        from ocrlab.params import load_params

        params = load_params()
        entry = params.benchmarks[benchmark]
        assert entry.evaluator
        evaluator = Evaluator(entry.evaluator, entry.own["cdm"], entry.evaluator_timeout)
        by_model = official_figures(evaluator, benchmark, params.models_on(benchmark))
        figures = {model: official.to_json() for model, official in by_model.items()}
    write_json(workspace.official_file(benchmark), figures)
