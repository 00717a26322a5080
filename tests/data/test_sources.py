"""Local sources in the pipeline."""

import json
import shutil
from pathlib import Path
from unicodedata import normalize

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ocrlab.data import dataset
from ocrlab.data.dataset import read_dataset, read_files, write_dataset
from ocrlab.data.fetch import fetch, stamp
from ocrlab.data.source import Source
from ocrlab.errors import UserError
from ocrlab.pipeline.scaffold import make_workspace
from ocrlab.records import Origin, PackedAnnotation, Sample
from ocrlab.tasks.text import TASK

LABELS = TASK.labels


def write_set(name, label, image):
    """One sample in the format that `name` suggests. Only a file that changes is written."""
    files = {"images/a.png" if name == "pages.json" else "a.png": image}
    if name.endswith(".parquet"):
        stored = {"bytes": image if name == "stored.parquet" else None, "path": "a.png"}
        pq.write_table(pa.table({"image": [stored], "text": [label]}), buffer := pa.BufferOutputStream())
        files = {name: buffer.getvalue().to_pybytes()} | (files if name != "stored.parquet" else {})
    else:
        block = {"category_type": "text_block", "text": label, "order": 1, "anno_id": 0}
        page = {
            "page_info": {"image_path": "a.png", "page_attribute": {}},
            "layout_dets": [block],
            "extra": {},
        }
        files[name] = {
            "l.tsv": f"a.png\t{label}",
            "metadata.csv": f"file_name,text\na.png,{label}",
            "l.jsonl": json.dumps({"image": "a.png", "text": label}),
            "pages.json": json.dumps([page]),
            "a.txt": label,
        }[name].encode()
    for file, content in files.items():
        (path := Path("set", file)).parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_bytes() != content:
            path.write_bytes(content)
    return Source(path="set" if name in ("a.txt", "metadata.csv") else f"set/{name}")


FORMATS = ["l.tsv", "metadata.csv", "l.jsonl", "pages.json", "a.txt", "stored.parquet", "paths.parquet"]


@pytest.mark.parametrize("name", FORMATS)
def test_an_edited_label_or_image_changes_the_stamp(name):
    stamps = []
    for label, image in [("甲", b"one"), ("乙乙", b"one"), ("乙乙", b"other"), ("甲", b"one")]:
        fetched = fetch(source := write_set(name, label, image), LABELS)
        assert [(s.id, s.text) for s in fetched.samples] == [("a.png", label)]
        assert list(fetched.images()) == [image]
        stamps.append(stamp(source, LABELS))
        assert stamp(source, LABELS) == stamps[-1]
    assert len(set(stamps)) == 3 and stamps[0] == stamps[3]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("tracked", [True, False])
def test_an_experiments_copy_finds_the_ignored_files(name, tracked, tmp_path, monkeypatch):
    expected = stamp(source := write_set(name, "甲", b"one"), LABELS)
    (copy := tmp_path / ".dvc/tmp/exps/1").mkdir(parents=True)
    if tracked:
        shutil.copytree("set", copy / "set", ignore=shutil.ignore_patterns("*.png"))
    monkeypatch.setenv("DVC_ROOT", str(tmp_path))
    monkeypatch.chdir(copy)
    assert stamp(source, LABELS) == expected and list(fetch(source, LABELS).images()) == [b"one"]


def test_a_temp_experiment_scores_labels_in_git_on_ignored_images(workspace):
    workspace.git("add", "-f", "data/words/labels.tsv")
    workspace.commit()
    workspace.dvc("exp", "run", "--temp", "-n", "trial")
    commit = workspace.git("for-each-ref", "--format=%(objectname)", "refs/exps/*/*/trial").strip()
    assert json.loads(workspace.git("show", f"{commit}:metrics/metrics.json"))["words"]["vlm"]["em"] == 1


def test_a_workspace_made_among_the_samples_is_no_part_of_them():
    for name in ("scans/license", "scans/data/scans/b"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(f"{name}.png").write_bytes(b"one")
        Path(f"{name}.txt").write_text("x")
    before = stamp(source := Source(path="scans"), LABELS)
    make_workspace(Path("scans"))
    assert [sample.id for sample in fetch(source, LABELS).samples] == ["data/scans/b.png", "license.png"]
    assert stamp(source, LABELS) == before


def test_duplicates_and_missing_images_are_one_error(workspace):
    with Path("data/words/labels.tsv").open("a") as file:
        file.write("0.png\tagain\ngone.png\tx\n")
    with pytest.raises(
        UserError, match=r"line 7: 0.png is listed twice, first at line 1.*\n  line 8: no image at"
    ):
        workspace.run_stages()
    assert not workspace.server.asked


def test_unreadable_images_are_listed_before_any_request(workspace):
    for number in (1, 4):
        (path := Path(f"data/words/{number}.png")).write_bytes(path.read_bytes()[:-30])
    with pytest.raises(UserError, match=r"1.png: the image is damaged.*\n  4.png"):
        workspace.run_stages()
    assert not workspace.server.asked


def test_images_are_found_in_another_folder_and_under_a_macos_name():
    Path("crops").mkdir()
    Path("crops", normalize("NFD", "café.png")).write_bytes(b"one")
    Path("l.tsv").write_bytes("café.png\tNA\n".encode("cp1252"))
    assert list(fetch(Source(path="l.tsv", images="crops", encoding="cp1252"), LABELS).images()) == [b"one"]


def test_a_packed_page_is_the_same_annotation():
    page = {"layout_dets": [{"text": "𠮷", "order": 1}], "extra": {}}
    plain, lean = (
        Sample("a.jpg", "", {}, {"page": page}),
        Sample("a.jpg", "", {}, PackedAnnotation.of({"page": page})),
    )
    assert plain == lean == Sample.from_row(lean.to_row()) == Sample.from_row(plain.to_row())
    assert plain.annotation_hash() == lean.annotation_hash() and lean.annotation.get("fields") is None


def test_a_data_set_of_many_row_groups_is_read_back(monkeypatch):
    monkeypatch.setattr(dataset, "_GROUP_BYTES", 100)
    samples = [Sample(f"{n}.jpg", "𠮷\0" * n, {"n": f"{n}"}, {"fields": [n]}) for n in range(20)]
    write_dataset(path := Path("d.parquet"), samples, (bytes(n) for n in range(20)), Origin(revision="1"))
    assert read_dataset(path) == (samples, Origin(revision="1")) and pq.ParquetFile(path).num_row_groups > 5
    assert list(read_files(path, {"17.jpg", "3.jpg"})) == [("3.jpg", bytes(3)), ("17.jpg", bytes(17))]
