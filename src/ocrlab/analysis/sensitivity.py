"""This rescores stored answers under every post-processing profile and scorer, to see if ranks hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations, product

from ocrlab import workspace
from ocrlab.analysis.tallied import shared_metrics
from ocrlab.data.selection import read_selection
from ocrlab.errors import UserError, unknown
from ocrlab.records import Result, Sample
from ocrlab.scoring.metric import Metric
from ocrlab.scoring.postprocess import PROFILES
from ocrlab.scoring.scorers import SCORERS
from ocrlab.tasks import ScoreSettings, Task, get_task
from ocrlab.tasks.grading import postprocess_pages

Scoring = tuple[str, str]  # a profile and a scorer
EACH_ITS_OWN = "each model's own"  # stands for the profile where recipes give the models different ones


@dataclass(frozen=True)
class Sensitivity:
    benchmark: str
    metric: Metric
    own: Scoring  # the one that the results were scored under
    values: dict[Scoring, dict[str, float]]  # by model, in the order of the own setting's ranking

    def rank(self, setting: Scoring, model: str) -> int:
        return 1 + sum(self._leads(setting, other, model) for other in self.values[setting])

    def reversals(self, setting: Scoring) -> list[tuple[str, str]]:
        """Lists each (a, b) where a leads b under this setting and trails it under the one in use."""
        pairs = permutations(self.values[setting], 2)
        return [(a, b) for a, b in pairs if self._leads(setting, a, b) and self._leads(self.own, b, a)]

    def _leads(self, setting: Scoring, a: str, b: str) -> bool:
        lead = self.values[setting][a] - self.values[setting][b]
        return (lead if self.metric.higher_is_better else -lead) > 1e-12


def choose_metrics(results: dict[str, list[Result]], name: str | None) -> dict[str, Metric]:
    """Finds the named headline metric, or else the first, in each benchmark that has it."""
    known = {benchmark: shared_metrics(runs) for benchmark, runs in results.items()}
    found = {
        benchmark: matching[0]
        for benchmark, metrics in known.items()
        if (matching := [metric for metric in metrics if name in (None, metric.name)])
    }
    if name and not found:
        raise UserError(
            unknown("metric", name, [metric.name for metrics in known.values() for metric in metrics])
        )
    return found


def sensitivity(results: Sequence[Result], metric: Metric, settings: ScoreSettings) -> Sensitivity:
    selection = read_selection(workspace.samples_file(results[0].benchmark))
    if any(result.manifest.conditions["data"] != selection.facts.fingerprint for result in results):
        raise UserError(
            f"the samples of {results[0].benchmark} have changed since it was scored. Run `dvc repro`."
        )
    scorer = results[0].manifest.conditions["scorer"]
    in_use = {result.model: result.manifest.conditions["postprocess"] for result in results}
    own = in_use[results[0].model] if len(set(in_use.values())) == 1 else EACH_ITS_OWN, scorer
    profiles = list(dict.fromkeys([*PROFILES, *in_use.values()]))
    task = get_task(results[0].manifest.conditions["task"])

    @cache  # models agree on many answers
    def by_profile(*raw_pages: str) -> dict[str, str]:
        return {profile: postprocess_pages(task, raw_pages, profile) for profile in profiles}

    found = {}
    for result in results:
        cleaned = [by_profile(*row.get("raw_pages") or [row["raw"]]) for row in result.rows]
        predictions = {profile: [it[profile] for it in cleaned] for profile in profiles}
        found[result.model] = _rescored(task, selection.samples, predictions, metric, settings)
    for model, scores in found.items():
        if (in_use[model], scorer) not in scores:
            raise UserError(f"{metric.name} can't be computed on this machine. Choose another with --metric.")
        scores[own] = scores[in_use[model], scorer]
    models = sorted(found, key=lambda model: found[model][own], reverse=metric.higher_is_better)
    values = {
        setting: {model: found[model][setting] for model in models}
        for setting in found[models[0]]
        if all(setting in found[model] for model in models)
    }
    return Sensitivity(results[0].benchmark, metric, own, values)


def _rescored(
    task: Task,
    samples: Sequence[Sample],
    predictions: dict[str, list[str]],
    metric: Metric,
    settings: ScoreSettings,
) -> dict[Scoring, float]:
    """Scores one model's predictions by profile. Most are the same in each, and are scored once."""
    distinct = list(dict.fromkeys(pair for texts in predictions.values() for pair in enumerate(texts)))
    asked, texts = [samples[place] for place, _ in distinct], [text for _, text in distinct]
    scored = {
        scorer: dict(zip(distinct, task.score(asked, texts, replace(settings, scorer=scorer)), strict=True))
        for scorer in SCORERS
    }
    return {
        (profile, scorer): value
        for profile, scorer in product(predictions, SCORERS)
        if (value := metric.value([scored[scorer][it] for it in enumerate(predictions[profile])])) is not None
    }
