"""The real `datasets` against a hub on loopback; in subprocesses, since it reads HF_ENDPOINT only once."""

import sys
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.commands import refusal, run
from support.file_servers import HubServer

from ocrlab._util.files import read_json
from ocrlab.data.dataset import read_dataset, read_files

DATASET = Path("data/datasets/words.parquet")


@pytest.fixture
def hub(workspace, tmp_path, monkeypatch):
    with HubServer() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        for name in ("HF_HUB_OFFLINE", "HF_TOKEN", "HF_HUB_CACHE", "HF_DATASETS_CACHE"):
            monkeypatch.delenv(name, raising=False)
        server.images = [Path(f"data/words/{number}.png").read_bytes() for number in range(2)]
        yield server


def stages(*names):
    """One process for both, since importing `datasets` is most of these tests' time."""
    calls = {"probe": "probe.run()", "fetch": "fetch.run('words')"}
    run(sys.executable, "-c", "; ".join(["from ocrlab.stages import fetch, probe", *map(calls.get, names)]))


def fetched():
    stages("probe", "fetch")
    samples, origin = read_dataset(DATASET)
    return (
        [(s.id, s.text, s.attributes) for s in samples],
        [data for _, data in read_files(DATASET)],
        {"hub": origin.hub, "revision": origin.revision},
    )


def table(images, texts):
    stored = [{"bytes": data, "path": None} for data in images]
    about = '{"info": {"features": {"kind": {"names": ["sign", "poster"], "_type": "ClassLabel"}}}}'
    return pa.table({"scan": stored, "sentence": texts, "kind": [1, 0]}, metadata={"huggingface": about})


def parquet(images, texts):
    pq.write_table(table(images, texts), buffer := BytesIO())
    return buffer.getvalue()


def test_a_parquet_set_follows_its_branch_and_keeps_its_commit_while_the_hub_is_down(workspace, hub):
    files = {"data/train-00000-of-00001.parquet": parquet(hub.images, ["x", "y"])}
    first = hub.commit(files | {"data/test-00000-of-00001.parquet": parquet(hub.images, ["007", "NA"])})
    source = {"hub": hub.name, "split": "test", "columns": {"image": "scan", "text": "sentence"}}
    workspace.set({"benchmarks.words.source": source})
    samples = [("row-1", "007", {"kind": "poster"}), ("row-2", "NA", {"kind": "sign"})]
    assert fetched() == (samples, hub.images, {"hub": hub.name, "revision": first})
    assert not any("/resolve/" in request.path and "train" in request.path for request in hub.asked)

    def probed():
        stages("probe")
        commit = read_json(Path("probe.lock"))["sources"]["words"]["content"]
        assert commit in Path("data/probe/words/fetch.json").read_text()
        return commit

    second = hub.commit(files)
    hub.down = True
    assert probed() == first
    hub.down = False
    assert probed() == second
    assert "unknown split 'test'; the choices are train" in refusal("stage", "fetch", "words")


def test_an_imagefolder_set_keeps_its_labels_as_strings_at_a_pinned_commit(workspace, hub):
    metadata = b"file_name,text,group\na/1.png,007,01\nb/1.png,1.50,02\n"
    commit = hub.commit(
        {"test/metadata.csv": metadata, "test/a/1.png": hub.images[0], "test/b/1.png": hub.images[1]}
    )
    hub.commit({"README.md": b"moved on"})
    workspace.set({"benchmarks.words.source": {"hub": hub.name, "revision": commit}})
    samples = [("a/1.png", "007", {"group": "01"}), ("b/1.png", "1.50", {"group": "02"})]
    assert fetched() == (samples, hub.images, {"hub": hub.name, "revision": commit})


def zipped(files):
    with ZipFile(buffer := BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_a_zipped_imagefolder_keeps_its_labels_as_strings(workspace, hub):
    files = {"t/metadata.csv": "file_name,text\n1.png,007\n2.png,12\n"}
    hub.commit({"test.zip": zipped(files | {"t/1.png": hub.images[0], "t/2.png": hub.images[1]})})
    workspace.set({"benchmarks.words.source": {"hub": hub.name}})
    assert fetched()[:2] == ([("1.png", "007", {}), ("2.png", "12", {})], hub.images)


@pytest.mark.parametrize(
    ("tables", "cause"),
    [(["labels.csv"], "has no metadata file"), (["a/metadata.csv", "b/metadata.csv"], "2 metadata files")],
)
def test_labels_that_datasets_would_invent_or_retype_are_refused(workspace, hub, tables, cause):
    images = {f"{folder}/{number}.png": hub.images[number] for folder in "ab" for number in range(2)}
    commit = hub.commit(images | dict.fromkeys(tables, b"file_name,text\n0.png,007\n"))
    workspace.set({"benchmarks.words.source": {"hub": hub.name, "revision": commit}})
    workspace.run_stages(until="probe")
    assert cause in refusal("stage", "fetch", "words")


def test_another_layout_is_read_by_datasets(workspace, hub):
    rows = table(hub.images, ["007", "NA"]).replace_schema_metadata()
    with pa.ipc.new_stream(buffer := BytesIO(), rows.schema) as writer:
        writer.write_table(rows)
    hub.commit({"test.arrow": buffer.getvalue()})
    workspace.set(
        {"benchmarks.words.source": {"hub": hub.name, "columns": {"image": "scan", "text": "sentence"}}}
    )
    samples, images, _ = fetched()
    assert [text for _, text, _ in samples] == ["007", "NA"] and images == hub.images


def test_a_named_label_file_reaches_only_the_sets_own_images(workspace, hub):
    hub.commit(
        {"gt.tsv": b"1.png\ta\n2.png\tb\n../../../../../../../workspace/data/words/0.png\tc\n", "1.png": b"x"}
    )
    workspace.set({"benchmarks.words.source": {"hub": hub.name, "labels": "gt.tsv"}})
    stages("probe")
    message = refusal("stage", "fetch", "words")
    assert "line 2: no image" in message and "lies outside" in message and "line 1" not in message


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({"hub": "lab/nothing"}, "no data set lab/nothing"),
        ({"hub": "lab/words", "revision": "v9"}, "no revision 'v9'"),
    ],
)
def test_a_wrong_name_or_revision_is_refused(workspace, hub, source, cause):
    workspace.set({"benchmarks.words.source": source})
    assert cause in refusal("stage", "probe")
