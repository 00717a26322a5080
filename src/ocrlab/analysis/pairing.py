"""From the words after `ocrlab compare` to pairs of runs."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from ocrlab.analysis.comparison import Run
from ocrlab.errors import UserError, unknown
from ocrlab.params import load_params
from ocrlab.pipeline.git import experiments, git
from ocrlab.pipeline.revisions import WORKSPACE, Revision, find_revision


class _Named(NamedTuple):
    word: str
    revision: Revision
    model: str | None  # None: each model that it lists


def pair_runs(words: Sequence[str], benchmarks: Sequence[str] = ()) -> list[tuple[Run, Run]]:
    """Every two of the words, on each benchmark. No word: the listed models. One: it and the workspace."""
    here = Revision(WORKSPACE)
    named = [_resolve(word, here) for word in words or here.listed["models"]]
    if len(named) == 1:
        if named[0].revision is here:
            raise UserError(
                "name two models, revisions or experiments, as in `ocrlab compare HEAD workspace`."
            )
        named.append(_Named(WORKSPACE, here, None))
    return [pair for a, b in combinations(named, 2) for pair in _pairs(a, b, benchmarks)]


def _resolve(word: str, here: Revision) -> _Named:
    if word == WORKSPACE or word in here.listed["models"]:
        return _Named(word, here, None if word == WORKSPACE else word)
    name, _, model = word.partition(":")
    if not (revision := find_revision(name)):
        if word in load_params().models:
            raise UserError(
                f"{word} is not in run.models. List it and run `dvc repro`, or name REVISION:{word}."
            )
        refs = git("for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/tags", may_fail=True)
        known = [*here.listed["models"], *experiments(), *refs.splitlines(), "HEAD", WORKSPACE]
        raise UserError(unknown("model, revision or experiment", name, known))
    if model and model not in revision.listed["models"]:
        raise UserError(f"{name}: {unknown('model', model, revision.listed['models'])}")
    return _Named(word, revision, model or None)


def _pairs(a: _Named, b: _Named, benchmarks: Sequence[str]) -> Iterator[tuple[Run, Run]]:
    shared = [name for name in a.revision.listed["benchmarks"] if name in b.revision.listed["benchmarks"]]
    if not shared:
        raise UserError(f"{a.word} and {b.word} have no benchmark in common.")
    for benchmark in benchmarks or shared:
        if benchmark not in shared:
            raise UserError(f"{a.word} and {b.word}: {unknown('benchmark', benchmark, shared)}")
        for left, right in _model_pairs(a, b):
            yield _run(a, benchmark, left), _run(b, benchmark, right)


def _model_pairs(a: _Named, b: _Named) -> list[tuple[str, str]]:
    left, right = ([side.model] if side.model else side.revision.listed["models"] for side in (a, b))
    if len(left) == len(right) == 1:
        return [(left[0], right[0])]
    if not (pairs := [(model, model) for model in left if model in right]):
        raise UserError(f"{a.word} and {b.word} have no model in common. Name each as REVISION:MODEL.")
    return pairs


def _run(side: _Named, benchmark: str, model: str) -> Run:
    return Run(side.word if side.model else f"{side.word}:{model}", side.revision.result(benchmark, model))
