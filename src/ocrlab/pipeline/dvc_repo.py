"""Uses DVC as a library, and knows how it names experiments in git. Nothing else imports `dvc`."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from ocrlab.errors import UserError
from ocrlab.pipeline.git import git


def experiment_ref(baseline: str, name: str) -> str:
    """Returns the git ref of the experiment with this name, made on this commit."""
    return f"refs/exps/{baseline[:2]}/{baseline[2:]}/{name}"


def experiments() -> dict[str, list[str]]:
    """Returns the refs of all experiments by name, newest first."""
    found: dict[str, list[str]] = {}
    listing = "for-each-ref", "--sort=-committerdate", "--format=%(refname)", "refs/exps/??/*/*"
    for ref in git(*listing, may_fail=True).splitlines():
        found.setdefault(ref.rpartition("/")[2], []).append(ref)
    return found


def outputs_in(lock: str | bytes) -> dict[Path, str]:
    """Returns the MD5 of each output that the text of a dvc.lock records."""
    import yaml  # dvc.lock may be long, and this reader is in C

    try:
        stages = (yaml.load(lock, yaml.CBaseLoader) or {}).get("stages", {})
    except yaml.YAMLError as error:
        raise UserError("dvc.lock is not valid YAML. Restore it from git.") from error
    return {Path(out["path"]): out.get("md5") for stage in stages.values() for out in stage.get("outs", [])}


def opener(root: Path, commit: str) -> Callable[[Path], IO[bytes]]:
    """Returns a function that opens a commit's outputs. It raises FileNotFoundError for a missing one.

    It goes straight to the cache, since DVC's own file system takes a second to open each commit.
    """
    outputs = outputs_in(git("show", f"{commit}:./dvc.lock", cwd=root, may_fail=True))
    folder, remote = _cache_settings(root)

    def cached(md5: str) -> Path:
        return folder / "files" / "md5" / md5[:2] / md5[2:]

    def find(path: Path) -> Path:
        if path in outputs:
            return cached(outputs[path])
        listing = json.loads(cached(outputs[path.parent]).read_bytes())
        return cached({entry["relpath"]: entry["md5"] for entry in listing}[path.name])

    def open_file(path: Path) -> IO[bytes]:
        try:
            return find(path).open("rb")
        except KeyError as error:
            raise FileNotFoundError(path) from error
        except FileNotFoundError:
            if not remote:
                raise
            return _open_on_remote(root, commit, path, remote)

    return open_file


def _cache_settings(root: Path) -> tuple[Path, dict[str, Any] | None]:
    """Returns the cache's folder, and the settings of the default remote if there is one."""
    from dvc.config import Config

    home = next((it / ".dvc" for it in (root, *root.parents) if (it / ".dvc").is_dir()), root / ".dvc")
    config = Config(str(home))
    remote = config["remote"].get(config["core"].get("remote"))
    return Path(config["cache"].get("dir") or home / "cache"), remote


def _open_on_remote(root: Path, commit: str, path: Path, remote: dict[str, Any]) -> IO[bytes]:
    """Reads from today's remote. DVC would take the commit's own, which may have none or an old one."""
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException
    from dvc_data.index import DataIndexDirError

    try:
        files = DVCFileSystem(str(root), rev=commit, remote="ocrlab", remote_config=remote)
        return BytesIO(files.read_bytes(f"/{path.as_posix()}"))
    except (DvcException, DataIndexDirError) as error:
        raise FileNotFoundError(path) from error


def cache_folder() -> str:
    with _repo() as repo:
        return str(repo.cache.local_cache_dir)


def use_cache_folder(folder: str) -> None:
    with _repo() as repo, repo.config.edit("local") as config:
        config["cache"]["dir"] = folder


def check_out() -> None:
    """Restores the outputs that dvc.lock records, as far as the cache has them."""
    from dvc.exceptions import CheckoutError

    with _repo() as repo, suppress(CheckoutError):
        repo.checkout(force=True, allow_missing=True)


def reproduce(stages: Sequence[str]) -> None:
    """Runs these stages, or all of them. A stage that fails has said why on standard error."""
    from dvc.exceptions import ReproductionError

    with _repo() as repo:
        try:
            repo.reproduce(list(stages))
        except ReproductionError as error:
            raise UserError(f"DVC {error}: {error.__cause__}") from error


def save_experiment(name: str, message: str) -> None:
    with _repo() as repo:
        repo.experiments.save(name=name, message=message)


@contextmanager
def _repo() -> Iterator[Any]:
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    for library in ("dvc", "dvc_data"):  # their warnings would be about a scratch clone
        logging.getLogger(library).setLevel(logging.ERROR)
    try:
        with Repo() as repo:
            yield repo
    except DvcException as error:
        raise UserError(f"DVC failed: {error}") from error
