"""Downloads that show progress and go on where they stopped."""

from pathlib import Path

import httpx
from filelock import FileLock
from tqdm import tqdm

from ocrlab import workspace
from ocrlab.errors import UserError
from ocrlab.hashing import hash_json
from ocrlab.web import new_client

_TIMEOUT = 60


def download(url: str) -> Path:
    """The file at `url`, fetched once per workspace."""
    target = workspace.cache_dir("downloads") / hash_json(url)[:16]
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            partial = target.with_suffix(".part")
            try:
                _continue(url, partial)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                cause = str(error).partition("\n")[0] or type(error).__name__
                raise UserError(
                    f"could not download {url}: {cause}\n"
                    "Run again to resume, or set source.path to a copy that you have."
                ) from error
            partial.rename(target)
    return target


def _continue(url: str, partial: Path) -> None:
    version = partial.with_suffix(".version")
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"}
    if have:
        headers["Range"] = f"bytes={have}-"
        # If the file has changed since, the server sends all of the new one.
        if version.exists() and (validator := version.read_text()):
            headers["If-Range"] = validator
    with (
        new_client(url, _TIMEOUT) as client,
        client.stream("GET", url, headers=headers, follow_redirects=True) as reply,
    ):
        if have and reply.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            partial.unlink()
            _continue(url, partial)
            return
        reply.raise_for_status()
        version.write_text(reply.headers.get("ETag") or reply.headers.get("Last-Modified", ""))
        if reply.status_code != httpx.codes.PARTIAL_CONTENT:
            have = 0
        size = have + int(reply.headers["Content-Length"]) if "Content-Length" in reply.headers else None
        with (
            partial.open("ab" if have else "wb") as file,
            tqdm(desc="download", total=size, initial=have, unit="B", unit_scale=True, disable=None) as bar,
        ):
            for chunk in reply.iter_raw():
                bar.update(file.write(chunk))
