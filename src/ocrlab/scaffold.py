"""New workspaces."""

import shutil
import subprocess
import sys
from pathlib import Path

from ocrlab.errors import UserError

_PACKAGE = Path(__file__).parent
_COPIED = ("dvc.yaml", "params.yaml", "data/demo")
_WRITTEN = {
    ".gitignore": "/.store/\n/data/*\n!/data/demo/\n/dvc_plots/\n",
    ".gitattributes": "* -text\n",
    ".dvc/config": "[core]\n    analytics = false\n    check_update = false\n",
    ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
}


def template() -> Path:
    """A wheel carries the workspace's files; an editable install has them in the checkout."""
    return _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parents[1]


def make_workspace(folder: Path) -> None:
    if any(folder.glob("*")):
        raise UserError(f"{folder} is not empty. Name a new folder.")
    for name, content in _WRITTEN.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    for name in _COPIED:
        source = template() / name
        (shutil.copytree if source.is_dir() else shutil.copyfile)(source, folder / name)
    # `dvc exp run` needs a first commit.
    for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start an ocrlab workspace"]):
        subprocess.run(
            ["git", *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=sys.stderr
        )
