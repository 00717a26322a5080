"""Loads the results of the workspace, a git revision or a DVC experiment. It checks nothing out."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from ocrlab import workspace
from ocrlab._util.files import read_table
from ocrlab._util.validation import parse_yaml, read_yaml
from ocrlab.errors import UserError, unknown
from ocrlab.evaluator.records import OfficialFigures
from ocrlab.params import Params, chosen, load_params, parse_params
from ocrlab.pipeline.dvc_repo import experiment_ref, experiments, opener
from ocrlab.pipeline.freshness import Freshness, OutOfDateError, committed_changes
from ocrlab.pipeline.git import commit_of, git
from ocrlab.pipeline.probes import ProbeLock
from ocrlab.records import Conditions, Manifest, Official, Result, scoring_hash
from ocrlab.tasks import get_task

WORKSPACE = "workspace"
# Opens a workspace path, here or in another revision. Raises FileNotFoundError if it is not there.
Opener = Callable[[Path], IO[bytes]]


class NoScoresError(UserError):
    """The run has not been scored, or its scores have not been pulled."""


def load_results(
    revision: str | None = None,
    benchmarks: Sequence[str] = (),
    models: Sequence[str] = (),
    ask_servers: bool = False,
) -> dict[str, list[Result]]:
    """Returns the results of the current workspace, or of a commit or an experiment, by benchmark.

    No benchmarks or models means all that are listed. Scores that are out of date are refused.
    With `ask_servers`, a model's present digest counts, and not the one that the last run saw.
    """
    if revision in (None, WORKSPACE):
        found = Revision(WORKSPACE, ask_servers=ask_servers)
    else:
        found = require_revision(str(revision))
    wanted = chosen("model", models, found.listed["models"])
    results = {
        name: [found.result(name, model) for model in found.models_on(name) if model in wanted]
        for name in chosen("benchmark", benchmarks, found.listed["benchmarks"])
    }
    if not any(results.values()):
        raise UserError(f"{wanted[0]} is not among the `models` of {' or '.join(results)} in params.yaml.")
    return {name: runs for name, runs in results.items() if runs}


class Revision:
    """Gives the fresh results of a commit or, without one, of the workspace."""

    def __init__(self, name: str, commit: str | None = None, ask_servers: bool = False) -> None:
        self.name, self.commit, self._ask_servers = name, commit, ask_servers
        self._results: dict[tuple[str, str], Result] = {}

    @cached_property
    def listed(self) -> dict[str, list[str]]:
        """Holds its `benchmarks` and `models`."""
        run = self._document["run"] if self.commit else self._freshness.params.run.model_dump()
        return {key: run[key] for key in ("benchmarks", "models")}

    def models_on(self, benchmark: str) -> list[str]:
        """Lists the models that it ran on a benchmark."""
        if not self.commit:
            return self._freshness.params.models_on(benchmark)
        only = self._document["benchmarks"][benchmark].get("models")
        return [model for model in self.listed["models"] if only is None or model in only]

    def settings(self, benchmark: str, model: str) -> Conditions:
        """Returns what params.yaml says of a run, by dotted names. It needs nothing but git."""
        document = self._document
        entry = document["models"][model]
        parts = document["benchmarks"][benchmark], document.get(entry["backend"]) or {}, entry
        named = {f"model.{key}" if part is entry else key: it for part in parts for key, it in part.items()}
        moves_no_score = ("models", "thresholds", "guards", "model.price", "model.source")
        found = Conditions(_dotted({key: it for key, it in named.items() if key not in moves_no_score}))
        return Conditions(found, limit=document["run"].get("limit"))

    def recorded(self, benchmark: str, model: str) -> dict[str, float]:
        """Returns the headline metrics of a run as git holds them. The workspace has none."""
        text = self.commit and self._show(workspace.METRICS_FILES[0])
        return dict(json.loads(text or "{}").get(benchmark, {}).get(model, {}))

    def result(self, benchmark: str, model: str) -> Result:
        if (benchmark, model) not in self._results:
            self._results[benchmark, model] = self.load(benchmark, model)
        return self._results[benchmark, model]

    def load(self, benchmark: str, model: str, columns: list[str] | None = None) -> Result:
        """Reads a result with these columns of its rows, and refuses it if it is out of date."""
        if self.commit:
            result = self._load_committed(benchmark, model, columns)
            changed, way_out = self._committed_changes(result), f"{self.name} was committed without a run."
        else:
            result = load_result(benchmark, model, columns)
            changed = self._freshness.changes(result.manifest)
            way_out = "Run `dvc repro`; after a `git checkout`, `dvc checkout` is enough."
        if changed:
            raise OutOfDateError(
                f"{model}'s scores on {benchmark} are out of date: {', '.join(changed)} changed. {way_out}"
            )
        with suppress(UserError):
            return priced(result, self._committed[0] if self.commit else self._freshness.params)
        return result

    def is_out_of_date(self, benchmark: str, model: str) -> bool:
        """Says whether a run of the workspace has scores, or else answers, that its inputs have left."""
        try:
            self.load(benchmark, model, columns=[])
        except NoScoresError:
            return bool(self._freshness.export_changes(benchmark, model))
        except OutOfDateError:
            return True
        return False

    def _load_committed(self, benchmark: str, model: str, columns: list[str] | None) -> Result:
        try:
            return load_result(benchmark, model, columns, self._open)
        except NoScoresError as error:
            raise NoScoresError(
                f"{self.name} has no scores of {model} on {benchmark} here. Either it records no run,"
                " or the run was made elsewhere and is not in DVC's cache. Get it with"
                " `dvc fetch --all-commits` or `dvc exp pull`; with no DVC remote, run it here and commit."
            ) from error

    def _committed_changes(self, result: Result) -> list[str]:
        with suppress(UserError):  # settings that today's ocrlab would refuse do not hide an old result
            return committed_changes(*self._committed, result.manifest)
        return []

    @cached_property
    def _freshness(self) -> Freshness:
        return Freshness(load_params(), self._ask_servers)

    @cached_property
    def _committed(self) -> tuple[Params, ProbeLock]:
        lock = self._show(workspace.PROBE_LOCK)
        return parse_params(self._document), ProbeLock.parse(lock) if lock else ProbeLock()

    @cached_property
    def _document(self) -> Any:
        if not self.commit:
            return read_yaml(workspace.PARAMS)
        if not (text := self._show(workspace.PARAMS)):
            raise UserError(f"{self.name} has no {workspace.PARAMS}.")
        return parse_yaml(text, f"{self.name}'s {workspace.PARAMS}")

    @cached_property
    def _open(self) -> Opener:
        return opener(workspace.root(), str(self.commit))

    def _show(self, path: Path) -> str:
        return git("show", f"{self.commit}:./{path}", may_fail=True, strip=False)


def _dotted(section: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in section.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{inner}", leaf) for inner, leaf in _dotted(value))
        else:
            yield name, value


def list_revisions(names: Sequence[str], with_experiments: bool) -> list[Revision]:
    """Returns the named revisions, and then perhaps all experiments. With no name, HEAD stands first."""
    found = [require_revision(name) for name in dict.fromkeys(names or ["HEAD"])]
    if not with_experiments:
        return found
    listed = []
    for name, refs in reversed(experiments().items()):
        commits = git("rev-parse", *refs).split()
        listed += [Revision(name if len(refs) == 1 else f"{name}@{it[:7]}", it) for it in commits]
    if not listed:
        raise UserError("there is no experiment yet. Make some with `dvc exp run` or `ocrlab ablate`.")
    # Where HEAD lacks a benchmark, an ablation's own baseline is the next choice.
    listed.sort(key=lambda one: not one.name.partition("@")[0].endswith("baseline"))
    named = {one.commit for one in found if one.name != "HEAD"}
    return found + [one for one in listed if one.commit not in named]


def find_revision(name: str) -> Revision | None:
    """Finds the workspace, a git revision or an experiment by its name."""
    if name == WORKSPACE:
        return Revision(name)
    if commit := commit_of(name):
        return Revision(name, commit)
    if not (refs := experiments().get(name)):
        return None
    # A plan that is run again after a commit uses its names again.
    current = experiment_ref(commit_of("HEAD"), name)
    if current not in refs and len(refs) > 1:
        commits = ", ".join(commit_of(ref)[:7] for ref in refs)
        raise UserError(f"{len(refs)} experiments are named {name}. Give one of their commits: {commits}")
    return Revision(name, commit_of(current if current in refs else refs[0]))


def require_revision(name: str) -> Revision:
    if not (found := find_revision(name)):
        raise UserError(unknown("revision or experiment", name, revision_names()))
    return found


def revision_names() -> list[str]:
    """Lists the names that `find_revision` takes, but for commits."""
    refs = git("for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/tags", may_fail=True)
    return [*experiments(), *refs.splitlines(), "HEAD", WORKSPACE]


def priced(result: Result, params: Params) -> Result:
    price = params.models[result.model].price
    return replace(result, money_per_1000=price.per_1000(result.manifest)) if price else result


def _open_in_workspace(path: Path) -> IO[bytes]:
    return path.open("rb")


def load_result(
    benchmark: str, model: str, columns: list[str] | None = None, open_file: Opener = _open_in_workspace
) -> Result:
    """Reads one run's scores without asking whether they are fresh. Only stages may rely on that."""
    try:
        with open_file(workspace.scores_file(benchmark, model)) as file:
            rows, about = read_table(file, columns)
    except FileNotFoundError as error:
        raise NoScoresError(
            f"{model} has no scores on {benchmark} yet. Run `dvc repro`, or `dvc pull`."
        ) from error
    manifest = Manifest.from_json(about["manifest"])
    task = get_task(manifest.conditions["task"]).ranked(manifest.conditions)
    result = Result(manifest, task, about["summary"], rows)
    try:
        with open_file(workspace.official_file(benchmark)) as file:
            evaluated = json.load(file).get(model)
    except FileNotFoundError:
        return result
    return _with_official(result, OfficialFigures.from_json(evaluated), columns) if evaluated else result


def _with_official(ours: Result, evaluated: OfficialFigures, columns: list[str] | None) -> Result:
    if evaluated.scoring != scoring_hash(ours.manifest, ours.metrics):
        raise OutOfDateError(
            f"the official figures of {ours.model} on {ours.benchmark} are out of date. Run `dvc repro`."
        )
    figures = evaluated.summary
    rows = []
    for row, page in zip(ours.rows, evaluated.pages, strict=columns != []):
        names = [name for name in figures if name in row]
        theirs = {name: getattr(page, name) for name in names}
        rows.append(row | theirs | {f"ours_{it}": row[it] for it in names})
    notes = {page.image: page.notes for page in evaluated.pages if page.notes}
    official = Official(evaluated.image, evaluated.ours, evaluated.difference, notes)
    return Result(evaluated.manifest, ours.task, ours.metrics | figures, rows, official)
