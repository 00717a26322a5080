"""Fetches Hugging Face data sets.

`datasets` says which files make up a split. Our own reader then reads them, because `datasets` would turn the
label `007` of a CSV file into 7.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from ocrlab import workspace
from ocrlab._util.files import write_parquet
from ocrlab._util.hashing import hash_json
from ocrlab.data.archive import unpack
from ocrlab.data.formats.folder import list_files
from ocrlab.data.source import Source
from ocrlab.errors import UserError, unknown

_TIMEOUT = 10
_TABLES = (".csv", ".tsv", ".jsonl", ".json")
_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")


def resolve(source: Source) -> str | None:
    """Returns the commit that the revision names now, or None if the hub is out of reach."""
    revision = source.revision or "main"
    if re.fullmatch(r"[0-9a-f]{40}", revision):
        return revision
    from huggingface_hub import HfApi
    from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError

    try:
        return HfApi().dataset_info(str(source.hub), revision=revision, timeout=_TIMEOUT, expand=["sha"]).sha
    except RevisionNotFoundError as error:
        raise UserError(f"source.revision: {source.hub} has no revision '{revision}'") from error
    except RepositoryNotFoundError as error:
        raise UserError(
            f"source.hub: there is no data set {source.hub}. For a private or gated one, set HF_TOKEN."
        ) from error
    except Exception:  # the hub's client has changed its HTTP library, and so its errors, between releases
        return None


def download_labels(source: Source, commit: str) -> list[Path]:
    """Downloads the split's label files."""
    with _plain_errors(source):
        if source.labels and source.labels.endswith("/"):
            return [_download_folder(source, commit, source.labels.rstrip("/"))]
        if source.labels:
            return [_download(source, commit, source.labels)]
        import datasets

        datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
        builder = datasets.load_dataset_builder(f"hf://datasets/{source.hub}", source.config, revision=commit)
        split = _split(source, builder.config.data_files)
        names = [url.partition(f"@{commit}/")[2] for url in builder.config.data_files[split]]
        if builder.name == "parquet" or (len(names) == 1 and names[0].endswith(_TABLES)):
            return [_download(source, commit, name) for name in names]
        if builder.name == "imagefolder" and (table := _metadata(source, commit, names)):
            return [table]
        if builder.name == "csv":
            raise UserError(f"{source.hub} has several or packed CSV files. Name one in source.labels.")
        target = (
            workspace.cache_dir("hub")
            / f"{hash_json([source.hub, commit, source.config, split])[:16]}.parquet"
        )
        if not target.exists():
            _export(builder, split, target)
        return [target]


def download_images(source: Source, commit: str, folder: Path, names: Collection[str]) -> None:
    """Puts the named images into `folder`, a part of the snapshot that `download_labels` began."""
    from huggingface_hub.errors import RemoteEntryNotFoundError
    from huggingface_hub.utils.tqdm import disable_progress_bars
    from tqdm.contrib.concurrent import thread_map

    if commit not in folder.parts:
        return
    inside = PurePosixPath(*folder.parts[folder.parts.index(commit) + 1 :])

    def get(name: str) -> None:
        # The reader lists what is missing, with its line.
        with suppress(RemoteEntryNotFoundError):
            _download(source, commit, str(inside / name))

    wanted = [name for name in names if not (folder / name).is_file()]
    with _plain_errors(source), disable_progress_bars():
        thread_map(get, wanted, max_workers=8, desc="download", unit="image", disable=None)


def _download(source: Source, commit: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(str(source.hub), name, repo_type="dataset", revision=commit))


def _download_folder(source: Source, commit: str, folder: str) -> Path:
    """Downloads the files that lie directly in a folder."""
    from huggingface_hub import HfApi, RepoFile

    entries = HfApi().list_repo_tree(str(source.hub), folder, repo_type="dataset", revision=commit)
    files = [_download(source, commit, entry.path) for entry in entries if isinstance(entry, RepoFile)]
    if not files:
        raise UserError(f"source.labels: {source.hub} has no files in {folder}/")
    return files[0].parent


def _metadata(source: Source, commit: str, names: Collection[str]) -> Path | None:
    """Returns an imagefolder's one metadata file, or None where `datasets` must join several."""
    tables = [_download(source, commit, name) for name in names if PurePosixPath(name).name in _METADATA]
    for folder in (unpack(_download(source, commit, name)) for name in names if name.endswith(".zip")):
        tables += [folder / name for name in list_files(folder) if PurePosixPath(name).name in _METADATA]
    if not tables and not source.columns.text:
        # `datasets` would take the folders' names for the labels.
        raise UserError(
            f"{source.hub} has no metadata file. Name its label file in source.labels or, "
            "if the folders' names are the labels, set source.columns.text to label."
        )
    if len(tables) > 1 and any(table.suffix == ".csv" for table in tables):
        raise UserError(
            f"this split of {source.hub} has {len(tables)} metadata files. "
            "Download the set, join them into one label file, and set source.path to it."
        )
    return tables[0] if len(tables) == 1 else None


def _split(source: Source, known: Collection[str]) -> str:
    splits = [str(name) for name in known]
    if source.split in splits or (source.split is None and len(splits) == 1):
        return source.split or splits[0]
    if source.split:
        raise UserError(f"source.split: {unknown('split', source.split, splits)}")
    raise UserError(f"{source.hub} has the splits {', '.join(splits)}. Set source.split.")


def _export(builder: Any, split: str, target: Path) -> None:
    """Saves any other layout, such as Arrow files or WebDataset, as parquet with the images' own bytes."""
    from datasets.table import embed_table_storage

    builder.download_and_prepare()
    dataset = builder.as_dataset(split)
    tables = map(embed_table_storage, dataset.with_format("arrow").iter(16))
    write_parquet(target, dataset.features.arrow_schema, tables, {})


@contextmanager
def _plain_errors(source: Source) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # `datasets` raises a dozen kinds, RuntimeError and ValueError among them
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        raise UserError(
            f"could not fetch {source.hub} from the hub: {cause}\n"
            "Run again to resume, or set source.path to a copy that you have."
        ) from error
