"""Results made in memory, with no workspace."""

import json
from dataclasses import replace

from click.testing import CliRunner

from ocrlab.cli import ocrlab
from ocrlab.records import Conditions, DataFacts, Identity, Manifest, Result, Sample
from ocrlab.tasks import ScoreSettings, get_task
from ocrlab.tasks.grading import predict_all, score_all, summarise


def text_result(model, labels, answers, attributes=None, **conditions):
    attributes = attributes or [{}] * len(labels)
    samples = [Sample(f"{n}.png", label, attributes[n]) for n, label in enumerate(labels)]
    return _result(model, "text", samples, answers, conditions)


def _result(model, task_name, samples, answers, conditions):
    task = get_task(task_name)
    rows = score_all(task, samples, predict_all(task, samples, answers, "none"), ScoreSettings())
    conditions = {"data": "d", "backend": "ollama", "digest": model, "task": task_name} | conditions
    data = DataFacts("d", "d", len(samples), len(samples))
    manifest = Manifest("words", model, Conditions(conditions), data, Identity(model))
    return Result(manifest, task, summarise(task, rows), rows)


def right_on(model, pattern, attributes=None, **conditions):
    """A result that is right where `pattern` is true."""
    answers = ["牛肉麵" if right else "牛内麵" for right in pattern]
    return text_result(model, ["牛肉麵"] * len(answers), answers, attributes, **conditions)


def call(command, *arguments):
    """Runs a command in this process; a UserError is raised."""
    return CliRunner().invoke(ocrlab, [command, *map(str, arguments)], catch_exceptions=False)


def call_json(command, *arguments):
    return json.loads(call(command, *arguments, "--json").stdout)


def names_result(model, extra, wrong):
    """Each document has `extra` needless characters, or stays out of CER where that is None."""
    annotation = {"fields": [{"name": "party", "kind": "person", "value": "王建國"}]}
    samples = [
        Sample(f"{n}.png", "甲方：王建國\n本約一式兩份", annotation=annotation) for n in range(len(extra))
    ]
    names = ["王建華" if is_wrong else "王建國" for is_wrong in wrong]
    answers = [
        f"甲方：{name}\n本約一式兩份" + "。" * (count or 0) for name, count in zip(names, extra, strict=True)
    ]
    result = _result(model, "names", samples, answers, {})
    rows = [
        row | dict.fromkeys(("char_edits", "unordered_edits", "chars", "cer")) if count is None else row
        for row, count in zip(result.rows, extra, strict=True)
    ]
    return replace(result, rows=rows, metrics=summarise(result.task, rows))
