"""Makes new workspaces."""

import os
import shutil
from pathlib import Path
from typing import Any

from ocrlab import workspace
from ocrlab.errors import UserError
from ocrlab.pipeline.git import git

_COPIED = ("dvc.yaml", "params.yaml", "data/demo", "experiments")
_DVC = {
    ".dvc/config": "[core]\n    analytics = false\n    check_update = false\n",
    ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
    # `dvc exp run` restores these folders before `probe` can look, and spares only what it ignores.
    ".dvcignore": (
        "# DVC leaves alone any file of yours in these output folders.\n"
        "/data/report/*\n!/data/report/index.html\n"
        "/data/predictions/*/*\n!/data/predictions/*/*.parquet\n"
        "/data/scores/*/*\n!/data/scores/*/*.parquet\n!/data/scores/*/*.json\n"
    ),
}
_TRACKED = (
    ".dvc/",
    ".dvcignore",
    ".gitattributes",
    ".gitignore",
    "*.yaml",
    "*.lock",
    "*.dvc",
    "*.py",
    "*.sh",
    "README.md",
    "overrules.txt",
    "data/",
    "experiments/",
    "metrics/",
    "prompts/",
)
_IGNORE = (
    "# Your scans and labels stay out of git: only what is listed here goes in. Add your own lines.\n/*\n"
    + "".join(f"!/{name}\n" for name in _TRACKED)
    + "/data/*\n!/data/demo/\n"
)


def make_workspace(folder: Path, benchmarks: dict[str, Any] | None = None) -> list[str]:
    """With `benchmarks`, those run in place of the demos. Returns what the user should know."""
    check_free(folder)
    # Appended, since the folder may be a repository already.
    added = {**_DVC, ".gitignore": _IGNORE, ".gitattributes": "* -text\n"}
    for name, content in added.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("a", encoding="utf-8", newline="\n") as file:
            file.write(f"\n{content}" if file.tell() else content)
    for name in _COPIED:
        source = workspace.template() / name
        (shutil.copytree if source.is_dir() else shutil.copyfile)(source, folder / name)
    if benchmarks:
        _list_benchmarks(folder / workspace.PARAMS, benchmarks)
    notes = ["Files that you put in this folder stay out of git; see .gitignore."]
    if not str(folder.resolve()).isascii():
        # DVC 3.68 writes the cache's path into an experiment's copy as ASCII.
        notes.append(
            "DVC's --temp and --queue fail where the cache's path is not ASCII. "
            "Before you use them here: dvc cache dir --local /an/ascii/path"
        )
    try:
        return notes + _commit(folder, [*added, *_COPIED])
    except UserError as error:
        raise UserError(f"the files are in {folder}, but {error}") from error


def check_free(folder: Path) -> None:
    """Stages replace and delete their outputs, so those names must be free as well."""
    if not shutil.which("git"):
        raise UserError("a workspace needs git, which is not installed")
    names = dict.fromkeys([*_COPIED, ".dvc", "dvc.lock", *map(str, workspace.OUTPUTS)])
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        raise UserError(
            f"{folder} already has {', '.join(taken[:6])}, which a workspace needs. Name a new folder."
        )


def _list_benchmarks(path: Path, benchmarks: dict[str, Any]) -> None:
    from ruamel.yaml import YAML

    yaml = YAML()
    params = yaml.load(path)
    params["run"]["benchmarks"] = list(benchmarks)
    for name, entry in benchmarks.items():
        params["benchmarks"].insert(0, name, entry)
    yaml.dump(params, path)


def _commit(folder: Path, names: list[str]) -> list[str]:
    """`dvc exp run` needs a first commit, and an identity for the commits that it makes."""
    notes = []
    if not (folder / ".git").exists():
        git("init", "--quiet", "--initial-branch=main", cwd=folder)
    for key, variable, value in (
        ("user.name", "NAME", "ocrlab"),
        ("user.email", "EMAIL", "ocrlab@localhost"),
    ):
        if not (os.environ.get(f"GIT_AUTHOR_{variable}") or git("config", "--default=", key, cwd=folder)):
            git("config", key, value, cwd=folder)
            notes.append(
                f"git had no {key}, so this workspace uses '{value}'. To change it: git config {key} ..."
            )
    git("add", "--force", "--", *names, cwd=folder)
    git("commit", "--quiet", "--message=Start an ocrlab workspace", "--", *names, cwd=folder)
    return notes
