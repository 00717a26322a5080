"""Makes new workspaces, and the benchmark entry for a user's own data."""

import os
import shutil
from contextlib import chdir, suppress
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image

from ocrlab import workspace
from ocrlab.data.documents import is_pdf
from ocrlab.data.fetch import Fetched, fetch, label_place
from ocrlab.data.formats.base import file_of, is_archive
from ocrlab.data.images import open_image
from ocrlab.data.source import PDF_SIDE, Source
from ocrlab.errors import UserError, refuse
from ocrlab.params import Benchmark
from ocrlab.pipeline.git import git
from ocrlab.records import page_names
from ocrlab.tasks import Task, get_task, read_task_labels, task_of_fields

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


_TALLEST_LINE = 200  # pixels
_MOST_TOKENS = 16384


def own_entry(
    source: Source, folder: Path, task_name: str | None, layout: str | None
) -> tuple[dict[str, Any], int]:
    """Returns a benchmark entry with the task's defaults, and its number of samples."""
    if not (given := Path(str(source.path)).expanduser()).exists():
        raise UserError(f"--data: there is nothing at {given}")
    # Not resolved: a label file that is a link has its images beside the link.
    path = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
    if source.images:
        source = source.model_copy(update={"images": _from_labels(source.images, path)})
    with TemporaryDirectory() as scratch, chdir(scratch):  # where an archive is unpacked
        located = source.model_copy(update={"path": str(path)})
        task = get_task(task_name) if task_name else _suggested_task(located)
        fetched = fetch(located, task.labels)
        refuse(given, task.problems(fetched.samples))
        layout = layout or task.defaults.layout or ("line" if _are_lines(fetched) else "page")
    if path.is_relative_to(folder.resolve()):
        path = path.relative_to(folder.resolve())
    if "${" in str(path):
        raise UserError(f"DVC would read the '${{' in {path} as a variable. Rename it.")
    entry: dict[str, Any] = {
        "task": task.name,
        "source": source.model_dump(exclude_defaults=True) | {"path": path.as_posix()},
        "layout": layout,
        "prompt": task.defaults.prompt,
        "prompt_file": None,
        "options": dict(task.defaults.options),
        "min_side": Benchmark.model_fields["min_side"].default,
        "postprocess": task.defaults.postprocess,
        "scorer": task.settings().scorer,
        **task.defaults.settings,
        **task.defaults.for_labels(fetched.samples),
    }
    if any(file_of(page).lower().endswith(".pdf") for page in page_names(fetched.samples)):
        entry["pdf_side"] = PDF_SIDE
    if "evaluate" in task.stages:
        entry["evaluator"] = None  # `dvc exp run -S` sets only the keys that are there
    # A right answer must fit, at up to three tokens for a rare character.
    needed = 3 * max(len(sample.text) for sample in fetched.samples)
    if needed > (entry["options"].get("num_predict") or needed):
        entry["options"] = entry["options"] | {"num_predict": min(1 << needed.bit_length(), _MOST_TOKENS)}
    return entry, len(fetched.samples)


def _suggested_task(source: Source) -> Task:
    if source.fields:
        return task_of_fields()
    image, text = source.columns.image, source.columns.text
    return read_task_labels(
        label_place(source), None, source.encoding, image_column=image, text_column=text, split=source.split
    )[0]


def _from_labels(images: str, labels: Path) -> str:
    """A folder is typed from where the user stands, and recorded from the label file."""
    if not (folder := Path(images).expanduser()).is_dir():
        raise UserError(f"--images: there is no folder at {folder}")
    if not labels.is_file() or is_archive(labels):
        raise UserError("--images needs a label file as --data, not a folder or an archive")
    return Path(os.path.relpath(folder.resolve(), labels.parent)).as_posix()


def _are_lines(fetched: Fetched) -> bool:
    if any("\n" in sample.text.strip() or len(sample.pages) > 1 for sample in fetched.samples):
        return False
    sizes = []
    for data in islice(fetched.images(), 50):
        if is_pdf(data):
            return False
        # The fingerprint stage names the images that can't be read.
        with suppress(OSError, ValueError, Image.DecompressionBombError), open_image(data) as image:
            sizes.append(image.size)
    heights = [min(size) for size in sizes if max(size) < 3 * min(size)]
    return len(heights) <= len(sizes) / 2 or median(heights) <= _TALLEST_LINE
