"""The results of the workspace, a git revision or a DVC experiment. Reading them checks nothing out."""

from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from ruamel.yaml import YAML

from ocrlab import workspace
from ocrlab.errors import UserError
from ocrlab.params import Params, load_params
from ocrlab.pipeline.freshness import refuse_other_settings
from ocrlab.pipeline.git import commit_of, experiment_ref, experiments, git
from ocrlab.pipeline.results import load_result
from ocrlab.records import Result

WORKSPACE = "workspace"


class Revision:
    def __init__(self, name: str, commit: str | None = None) -> None:
        self.name, self._commit = name, commit
        self._results: dict[tuple[str, str], Result] = {}

    @cached_property
    def listed(self) -> dict[str, list[str]]:
        """Its `benchmarks` and `models`."""
        if not self._commit:
            return self._params.run.model_dump(include={"benchmarks", "models"})
        # Not validated as a whole: an old revision's other keys are no concern here.
        if not (text := git("show", f"{self._commit}:./{workspace.PARAMS}", may_fail=True)):
            raise UserError(f"{self.name} has no {workspace.PARAMS}.")
        run = YAML(typ="safe").load(text)["run"]
        return {key: run[key] for key in ("benchmarks", "models")}

    def result(self, benchmark: str, model: str) -> Result:
        if (benchmark, model) not in self._results:
            self._results[benchmark, model] = self._load(benchmark, model)
        return self._results[benchmark, model]

    def _load(self, benchmark: str, model: str) -> Result:
        if not self._commit:
            result = load_result(benchmark, model)
            refuse_other_settings(self._params, result)
            return result
        try:
            return load_result(benchmark, model, open_file=self._open)
        except UserError as error:
            raise UserError(
                f"{self.name} has no scores of {model} on {benchmark} here. Either it records no run,"
                " or the run was made elsewhere and is not in DVC's cache. Get it with"
                " `dvc fetch --all-commits` or `dvc exp pull`; with no DVC remote, run it here and commit."
            ) from error

    @cached_property
    def _params(self) -> Params:
        return load_params()

    @cached_property
    def _files(self) -> Any:
        from dvc.api import DVCFileSystem

        return DVCFileSystem(str(workspace.root()), rev=self._commit)

    def _open(self, path: Path) -> IO[bytes]:
        from dvc.exceptions import DvcException
        from dvc_data.index import DataIndexDirError

        try:
            return BytesIO(self._files.read_bytes(f"/{path.as_posix()}"))
        except (DvcException, DataIndexDirError) as error:
            raise FileNotFoundError(path) from error


def find_revision(name: str) -> Revision | None:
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
