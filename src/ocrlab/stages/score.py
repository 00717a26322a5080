"""Scores each model's predictions: a row per sample, and a summary with the manifest."""

from ocrlab import workspace
from ocrlab._util.files import read_table, write_json, write_table
from ocrlab.data.selection import read_selection
from ocrlab.params import load_params
from ocrlab.records import Manifest
from ocrlab.tasks import get_task
from ocrlab.tasks.grading import score_all, summarise


def run(benchmark: str) -> None:
    params = load_params()
    entry = params.benchmarks[benchmark]
    task = get_task(entry.task)
    settings = entry.score_settings(workspace.cache_dir("scores"))
    conditions = task.conditions(settings)
    samples = read_selection(workspace.samples_file(benchmark)).samples
    for model in params.models_on(benchmark):
        predicted, stored = read_table(workspace.predictions_file(benchmark, model))
        rows = score_all(task, samples, predicted, settings)
        manifest = Manifest.from_json(stored).with_notices(task.notices(rows))
        about = {
            "summary": summarise(task, rows),
            "manifest": manifest.with_conditions(**conditions).to_json(),
        }
        path = workspace.scores_file(benchmark, model)
        write_table(path, rows, about)
        write_json(path.with_suffix(".json"), about)
