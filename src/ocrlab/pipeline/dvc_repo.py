"""Uses DVC as a library, and knows how it names experiments in git. Nothing else imports `dvc`."""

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


def opener(root: Path, commit: str) -> Callable[[Path], IO[bytes]]:
    """Returns a function that opens a commit's outputs. It raises FileNotFoundError for a missing one."""
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException
    from dvc_data.index import DataIndexDirError

    files = DVCFileSystem(str(root), rev=commit)

    def open_file(path: Path) -> IO[bytes]:
        try:
            return BytesIO(files.read_bytes(f"/{path.as_posix()}"))
        except (DvcException, DataIndexDirError) as error:
            raise FileNotFoundError(path) from error

    return open_file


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
