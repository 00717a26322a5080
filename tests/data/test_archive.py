"""The `tc_str` entry, on an archive of its layout."""

import random
import tarfile
import zipfile
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import pytest
from support.file_servers import ArchiveServer
from support.server import Endless

from ocrlab.data import archive
from ocrlab.data.dataset import read_dataset
from ocrlab.data.download import download
from ocrlab.errors import UserError

ROWS = [("poster_1.png", "牛肉麵"), ("sign_2.png", "藥局")]


def tar(files, *links):
    with tarfile.open(fileobj=(buffer := BytesIO()), mode="w:gz") as made:
        for name, target in links:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            made.addfile(link)
        for name, content in files.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            made.addfile(member, BytesIO(content))
    return buffer.getvalue()


def zipped(files):
    with zipfile.ZipFile(buffer := BytesIO(), "w", zipfile.ZIP_DEFLATED) as made:
        for name, content in files.items():
            made.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def site():
    with ArchiveServer() as server:
        yield server


@pytest.fixture
def files(workspace, site):
    images = [Path(f"data/words/{number}.png").read_bytes() for number in range(2)]
    lines = [f"{n}\t{name}\t{sha256(images[n]).hexdigest()}\t{label}" for n, (name, label) in enumerate(ROWS)]
    workspace.set(
        {
            "run.benchmarks": ["tc_str"],
            "benchmarks.tc_str.source.url": f"{site.url}/download?filename=TC-STR.tar.gz",
            "benchmarks.tc_str.fingerprint": sha256("\n".join(lines).encode()).hexdigest(),
            "benchmarks.tc_str.require_gpu": False,
        }
    )
    labels = "".join(f"images/{name}\t{label}\n" for name, label in ROWS).encode()
    return {"TC-STR/test_labels.txt": labels} | {f"TC-STR/images/{ROWS[n][0]}": images[n] for n in range(2)}


def test_a_download_is_resumed_scored_and_not_repeated(workspace, site, files):
    site.content, site.drop_after = tar(files), 100
    with pytest.raises(UserError, match="Run again to resume"):
        workspace.run_stages("fetch")
    workspace.run_stages("score")
    workspace.run_stages("fetch")
    assert [request.headers["Range"] for request in site.asked] == [None, "bytes=100-"]
    samples, _ = read_dataset(Path("data/samples/tc_str.parquet"))
    assert [sample.attributes for sample in samples] == [{"category": "poster"}, {"category": "sign"}]
    assert '"em": 1.0' in Path("data/scores/tc_str/vlm.json").read_text(encoding="utf-8")


@pytest.mark.parametrize("change", [{"ranges": False}, {"content": b"another file" * 50}])
def test_a_download_starts_again_if_it_cannot_go_on(site, change):
    site.content, site.drop_after = random.Random(0).randbytes(500), 100
    with pytest.raises(UserError):
        download(site.url)
    vars(site).update(change)
    assert download(site.url).read_bytes() == site.content


def test_a_page_that_came_in_place_of_the_archive_is_not_kept(workspace, site, files):
    site.content = b"<html>Please log in</html>"
    with pytest.raises(UserError, match="did not give a whole tar or zip archive"):
        workspace.run_stages("fetch")
    site.content = tar(files)
    workspace.run_stages("fingerprint")


@pytest.mark.parametrize(
    "path", ["copy.tar.gz", "copy.ZIP", "copy", "copy/TC-STR", "copy/TC-STR/test_labels.txt"]
)
def test_a_copy_that_the_user_has_needs_no_download(workspace, site, files, path):
    for name, content in ({f"copy/{name}": content for name, content in files.items()}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)
    Path("copy.tar.gz").write_bytes(tar(files))
    Path("copy.ZIP").write_bytes(zipped(files))
    workspace.set({"benchmarks.tc_str.source.path": path})
    workspace.run_stages("fingerprint")
    assert len(read_dataset(Path("data/samples/tc_str.parquet"))[0]) == 2 and not site.asked


def test_other_data_than_the_pinned_stops_the_run(workspace, site, files):
    site.content = tar(files | {"TC-STR/images/sign_2.png": files["TC-STR/images/poster_1.png"]})
    with pytest.raises(UserError, match="tc_str is not the pinned data"):
        workspace.run_stages()


def test_an_archives_labels_cannot_name_the_users_files(workspace, site, files):
    site.content = tar({"TC-STR/test_labels.txt": f"{Path('data/words/0.png').resolve()}\tx\n".encode()})
    with pytest.raises(UserError, match="lies outside the data set's folder"):
        workspace.run_stages("fetch")


@pytest.mark.parametrize("pack", [tar, zipped])
@pytest.mark.parametrize("name", ["../../escaped", "a/../../escaped", "..\\escaped", "{here}/escaped"])
def test_a_member_outside_the_folder_is_refused(pack, name, tmp_path):
    (path := Path("a.zip")).write_bytes(pack({name.format(here=tmp_path): b"x"}))
    with pytest.raises(UserError, match="would land outside"):
        archive.unpack(path)
    assert not list(tmp_path.rglob("escaped"))


def test_links_are_left_out(tmp_path):
    (path := Path("a.tgz")).write_bytes(tar({"out/escaped": b"x"}, ("out", str(tmp_path))))
    assert not (archive.unpack(path) / "out").is_symlink() and not Path("escaped").exists()


@pytest.mark.parametrize("pack", [tar, zipped])
def test_an_archive_past_the_limit_or_cut_short_is_refused(pack, monkeypatch):
    content = pack({"a": random.Random(0).randbytes(50_000)})
    for kept in (len(content) // 2, len(content) - 4):
        (path := Path("a.zip")).write_bytes(content[:kept])
        with pytest.raises(UserError, match="not a whole tar or zip"):
            archive.unpack(path)
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 40_000)
    path.write_bytes(content)
    with pytest.raises(UserError, match="unpacks to over"):
        archive.unpack(path)


def test_a_download_with_no_stated_length_ends_at_the_size_limit(server, monkeypatch):
    monkeypatch.setattr("ocrlab.data.download.MAX_UNPACKED_BYTES", 1000)
    server.intercept = lambda path, body: Endless(b"HTTP/1.1 200 OK\r\n\r\n", b"x" * 600)
    with pytest.raises(UserError, match="larger than the limit"):
        download(f"{server.url}/set.zip")
