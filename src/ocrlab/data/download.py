"""Downloads a file with a progress bar, and resumes where it stopped."""

from pathlib import Path

import httpx
from filelock import FileLock
from tqdm import tqdm

from ocrlab import workspace
from ocrlab._util.hashing import hash_json
from ocrlab._util.http import is_loopback
from ocrlab.data.archive import MAX_UNPACKED_BYTES
from ocrlab.errors import UserError

_TIMEOUT = 60  # of silence; a download may take hours


def download(url: str) -> Path:
    """Returns the file at `url`, which is fetched once for each workspace."""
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
        httpx.Client(timeout=_TIMEOUT, trust_env=not is_loopback(httpx.URL(url).host)) as client,
        client.stream("GET", url, headers=headers, follow_redirects=True) as reply,
    ):
        if have and not _can_use(reply, have):
            partial.unlink()
            _continue(url, partial)
            return
        reply.raise_for_status()
        if reply.status_code != httpx.codes.PARTIAL_CONTENT:
            have = 0
            # If-Range takes no weak tag.
            strong = "" if (tag := reply.headers.get("ETag", "")).startswith("W/") else tag
            version.write_text(strong or reply.headers.get("Last-Modified", ""))
        size = have + int(reply.headers["Content-Length"]) if "Content-Length" in reply.headers else None
        _check_size(url, size or 0)
        with (
            partial.open("ab" if have else "wb") as file,
            tqdm(desc="download", total=size, initial=have, unit="B", unit_scale=True, disable=None) as bar,
        ):
            for chunk in reply.iter_raw():
                bar.update(file.write(chunk))
                _check_size(url, file.tell())


def _check_size(url: str, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise UserError(f"{url} is larger than the limit for an archive, {MAX_UNPACKED_BYTES // 2**30} GiB")


def _can_use(reply: httpx.Response, have: int) -> bool:
    if reply.status_code == httpx.codes.PARTIAL_CONTENT:
        return bool(reply.headers.get("Content-Range", "").startswith(f"bytes {have}-"))
    return reply.status_code != httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE
