"""Lists the user's inputs, and checks that no command writes onto one."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import chdir, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ocrlab import workspace
from ocrlab.errors import UserError

# `ocrlab score` needs no workspace, and so must not pay for the schema's imports.
if TYPE_CHECKING:
    from ocrlab.params import Params

_WRITTEN_BY_COMMANDS = (".csv", ".jsonl", ".html", ".htm")
_LABEL_STEMS = ("labels", "metadata")
# How an export, --per-sample's rows, a review queue and a page begin.
_OUR_STARTS = re.compile(
    rb"\W*benchmark\W[^\n]*?model\W[^\n]*?signature\W"
    rb'|\{"image": [^\n]*?, "label": [^\n]*?, "raw": '
    rb"|\W*image\W+field\W+value\W+reason\W"
    rb"|<!doctype html>\n(?:.*\n){3}.*default-src 'none'; img-src data:;"
)
_LONGEST_START = 2**20  # a label comes before the answer in a row


def refuse_overwrite(target: Path, inputs: Iterable[Path] = ()) -> None:
    """Stops a command from writing onto an input, a workspace's file, or any file that ocrlab did not write.

    `inputs` are the command's own files and folders. The workspaces that count are those around the
    current folder and around the target, and there need be none.
    """
    if what := next(_roles(target.absolute(), list(inputs)), None):
        raise UserError(f"{target} would overwrite {what}. Name another place.")


def _roles(target: Path, inputs: list[Path]) -> Iterator[str]:
    """Yields each reason to leave the target alone."""
    if any(_is_read_from(target, given) for given in inputs):
        yield "an input"
    around = [Path.cwd(), *Path.cwd().parents, *target.parents, *target.resolve().parents]
    for folder in filter(_is_workspace, dict.fromkeys(around)):
        with chdir(folder):
            role = next(_roles_in_workspace(target), None)
        if role:
            yield role
    if target.is_file() and _is_scan(target):  # labels may name an image anywhere
        yield "an image or a PDF"
    if target.is_file() and not _is_earlier_output(target):
        yield "a file that ocrlab did not write"


def _is_earlier_output(file: Path) -> bool:
    with file.open("rb") as opened:
        start = opened.read(_LONGEST_START)
    return not start or bool(_OUR_STARTS.match(start.removeprefix(BOM_UTF8)))


def _is_workspace(folder: Path) -> bool:
    with suppress(OSError):
        return b"ocrlab" in (folder / workspace.DVC_YAML).read_bytes()
    return False


def _roles_in_workspace(target: Path) -> Iterator[str]:
    from ocrlab.params import load_params

    store = workspace.store_path()
    own = [workspace.PARAMS, workspace.DVC_YAML, workspace.DVC_LOCK, workspace.PROBE_LOCK]
    own += [Path(name) for name in (".git", ".gitignore", ".dvc", ".store")]
    yield from (f"the workspace's {path}" for path in own if lies_in(target, path))
    if any(lies_in(target, Path(f"{store}{end}")) for end in ("", "-wal", "-shm", "-journal")):
        yield "the answer store"
    try:
        params = load_params()
    except UserError:
        if target.exists():  # it may be an input
            raise
        return
    outputs = workspace.outputs(params.benchmarks, params.models)
    yield from (f"the pipeline's {path}" for path in outputs if lies_in(target, path))
    for key, path in named_inputs(params):
        if not path.is_dir():
            is_input = is_same(target, path)
        elif key.endswith(".source"):  # its folder may hold much else, such as the workspace itself
            is_input = _is_read_from(target, path)
        else:
            is_input = target.is_file() and lies_in(target, path)
        if is_input:
            yield f"an input, {key} in params.yaml"


def _is_read_from(target: Path, given: Path) -> bool:
    """Says whether the target is this file, or a file that is read as part of this folder of labels."""
    if not target.is_file():
        return False
    if not given.is_dir():
        return is_same(target, given)
    from ocrlab.data.formats.folder import list_files

    # These are compared as files, since the folder may hold a link to the target.
    files = (given / name for name in list_files(given))
    return any(
        is_same(target, file)
        for file in files
        if file.suffix.lower() not in _WRITTEN_BY_COMMANDS or file.stem.lower() in _LABEL_STEMS
    )


def _is_scan(file: Path) -> bool:
    from PIL import Image

    from ocrlab.data.formats.base import IMAGE_SUFFIXES

    if file.resolve().suffix.lower() in IMAGE_SUFFIXES:
        return True
    with suppress(OSError, ValueError), Image.open(file):
        return True
    return False


def named_inputs(params: "Params") -> Iterator[tuple[str, Path]]:
    """Yields each file and folder that params.yaml names, listed for a run or not, with its key."""
    for name, benchmark in params.benchmarks.items():
        source, guards = benchmark.source, benchmark.guards
        if source.path:
            path = workspace.locate(source.path)
            inside = [path / source.labels] if source.labels else []
            if source.images:
                inside.append((path if path.is_dir() else path.parent) / source.images)
            yield from ((f"benchmarks.{name}.source", it) for it in (path, *inside))
        if benchmark.prompt_file:
            yield f"benchmarks.{name}.prompt_file", workspace.locate(benchmark.prompt_file)
        for given in filter(None, (guards.template, guards.known_names)):
            yield f"benchmarks.{name}.guards", workspace.locate(given)
    for name, model in params.models.items():
        yield from ((f"models.{name}", path) for path in model.inputs())


def is_same(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


def lies_in(path: Path, place: Path) -> bool:
    """Says whether a path is this file or lies in this folder, as it is spelt or through links."""
    if not place.is_dir() and place.suffix:
        return is_same(path, place)
    spellings = {Path(os.path.normpath(path.absolute())), Path(os.path.realpath(path))}
    return any(is_same(it, place) for it in {it for path in spellings for it in (path, *path.parents)})
