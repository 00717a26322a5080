"""Turns each model's raw answers into predictions, with flags and the steps that fired."""

from ocrlab import workspace
from ocrlab._util.files import write_table
from ocrlab.data.selection import read_selection
from ocrlab.inference.export import read_export
from ocrlab.params import load_params
from ocrlab.scoring.postprocess import profile_conditions
from ocrlab.tasks import get_task
from ocrlab.tasks.grading import format_notices, predict_replies


def run(benchmark: str) -> None:
    params = load_params()
    samples = read_selection(workspace.samples_file(benchmark)).samples
    for model in params.models_on(benchmark):
        entry = params.entry(benchmark, model)
        manifest, answers, _, _ = read_export(workspace.raw_file(benchmark, model))
        prompt = manifest.conditions.get("prompt")
        rows = predict_replies(get_task(entry.task), samples, answers, entry.postprocess, prompt)
        manifest = manifest.with_conditions(**profile_conditions(entry.postprocess))
        manifest = manifest.with_notices(format_notices(rows))
        write_table(workspace.predictions_file(benchmark, model), rows, manifest.to_json())
