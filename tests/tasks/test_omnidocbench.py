import shutil
import sys
from hashlib import sha256
from pathlib import Path

import pytest
from support.commands import refusal, run
from support.file_servers import HubServer
from support.needs import REPO, SHARED, needs_font, needs_shared
from support.pages import DEMO_LABELS, page_record, use_demo_pages

from ocrlab._util.files import read_json, write_json
from ocrlab.data.dataset import read_files
from ocrlab.data.synth.fonts import find_faces
from ocrlab.data.synth.pages import write_pages
from ocrlab.errors import UserError
from ocrlab.params import read_yaml
from ocrlab.tasks import read_task_labels
from ocrlab.tasks.omnidocbench import is_omnidocbench, page_sample, prediction_names

SOURCE = "benchmarks.omnidocbench.source"
IMAGES = {file.name: file.read_bytes() for file in DEMO_LABELS.with_name("images").iterdir()}


def test_a_page_becomes_a_sample():
    page = page_record("scans\\第1頁.pdf_0.jpg")
    page["page_info"]["page_attribute"] = {
        "language": "english",
        "special_issue": ["watermark", "table_span"],
    }
    page["layout_dets"][0]["line_with_spans"] = [{"text": "Some"}]
    sample = page_sample(page)
    assert (sample.id, sample.text) == ("第1頁.pdf_0.jpg", "Some words.")
    assert sample.attributes == {"language": "english", "special_issue.watermark": "yes"}
    assert sample.annotation["page"]["layout_dets"] == page_record("")["layout_dets"]
    assert is_omnidocbench(page) and not is_omnidocbench({"image": "a.jpg", "text": "a"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"page_info": {}}, "no page_info.image_path"),
        ({"layout_dets": None}, "a.png: layout_dets is not a list"),
        ({"layout_dets": [{"text": "a"}]}, "block 1: it has no category_type"),
        ({"layout_dets": [{"category_type": "title", "order": "2"}]}, "order must be a number"),
        ({"layout_dets": [{"category_type": "title", "ignore": "false"}]}, "ignore must be true or false"),
        ({"layout_dets": [{"category_type": "table", "text": "<table>"}]}, "belongs in 'html'"),
        ({"extra": {"relation": [1]}}, "not a list of links"),
    ],
)
def test_a_faulty_page_is_named_with_its_cause(tmp_path, change, message):
    write_json(tmp_path / "labels.json", [page_record("b.png"), page_record("a.png") | change])
    with pytest.raises(UserError, match=message):
        read_task_labels(tmp_path / "labels.json")


def test_prediction_files_are_tried_in_the_official_order():
    assert prediction_names("a.pdf_1.jpg") == ["a.pdf_1.md", "a_1.mmd", "a_1.md", "a.pdf_1.jpg.md"]


@needs_shared
def test_the_benchmark_has_the_studys_prompt_and_the_published_pins():
    entry = read_yaml(REPO / "params.yaml")["benchmarks"]["omnidocbench"]
    assert entry["prompt"] == read_json(SHARED / "spec/prompts.json")["page"]
    spec = (SHARED / "spec/omnidocbench.md").read_text(encoding="utf-8")
    pins = [entry["source"][key] for key in ("hub", "revision", "labels_sha256")]
    assert all(f"`{pin}`" in spec for pin in [*pins, entry["evaluator"].partition("@")[2]])


@pytest.fixture
def demo_as_omnidocbench(workspace):
    digest = sha256(DEMO_LABELS.read_bytes()).hexdigest()
    workspace.set({f"{SOURCE}.labels_sha256": digest, f"{SOURCE}.count": 3})
    workspace.set({"run.benchmarks": ["omnidocbench"], "benchmarks.omnidocbench.evaluator": None})
    workspace.set({"benchmarks.omnidocbench.cdm": False})


@pytest.fixture
def hub(workspace, demo_as_omnidocbench, tmp_path, monkeypatch):
    with HubServer() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        for name in ("HF_HUB_OFFLINE", "HF_TOKEN", "HF_HUB_CACHE"):
            monkeypatch.delenv(name, raising=False)
        images = {f"images/{name}": data for name, data in IMAGES.items()}
        pinned = server.commit(images | {"OmniDocBench.json": DEMO_LABELS.read_bytes()})
        server.commit({"OmniDocBench.json": b"main has moved on"})
        server.files = server.commits[pinned]
        workspace.set({f"{SOURCE}.hub": server.name, f"{SOURCE}.revision": pinned})
        workspace.run_stages(until="probe")
        yield server


def downloaded_images(hub):
    asked, hub.asked = hub.asked, []
    return [it.path.rpartition("/")[2] for it in asked if it.command == "GET" and "/images/" in it.path]


def test_the_pinned_revision_is_downloaded_and_a_second_try_resumes(hub):
    withheld = hub.files.pop("images/table.png")
    assert "table.png" in refusal("stage", "fetch", "omnidocbench")
    assert sorted(downloaded_images(hub)) == ["columns.png", "formulas.png"]
    hub.files["images/table.png"] = withheld
    run(sys.executable, "-m", "ocrlab", "stage", "fetch", "omnidocbench")
    assert downloaded_images(hub) == ["table.png"]
    assert dict(read_files(Path("data/datasets/omnidocbench.parquet"))) == IMAGES


@pytest.mark.parametrize(("key", "value"), [("labels_sha256", "a" * 64), ("count", 1651)])
def test_other_data_is_refused_before_any_image_is_downloaded(workspace, hub, key, value):
    workspace.set({f"{SOURCE}.{key}": value})
    assert f"source.{key} is {value}, but" in refusal("stage", "fetch", "omnidocbench")
    assert not downloaded_images(hub)


@pytest.mark.parametrize("path", ["copy", "copy/OmniDocBench.json"])
def test_a_local_copy_works_and_is_checked_too(workspace, demo_as_omnidocbench, path):
    shutil.copytree(DEMO_LABELS.parent, "copy")
    labels = Path("copy/labels.json").rename("copy/OmniDocBench.json")
    workspace.set({f"{SOURCE}.path": path})
    workspace.run_stages(until="fetch")
    assert dict(read_files(Path("data/datasets/omnidocbench.parquet"))) == IMAGES
    write_json(labels, read_json(labels)[:2])
    with pytest.raises(UserError, match=r"source\.labels_sha256 is"):
        workspace.run_stages(until="fetch")


@needs_font
def test_the_generator_makes_the_committed_demo_labels(tmp_path):
    def content(labels):  # where a block lies depends on the font's version
        return [[block | {"poly": None} for block in page["layout_dets"]] for page in read_json(labels)]

    assert content(write_pages(tmp_path, find_faces()[0])) == content(DEMO_LABELS)
    assert {file.name for file in (tmp_path / "images").iterdir()} == IMAGES.keys()


def test_right_answers_to_the_demo_pages_score_as_right_and_need_no_tex(workspace):
    use_demo_pages(workspace)
    workspace.run_stages()
    metrics = workspace.metrics()["demo_pages"]["vendor"]
    assert metrics.keys() == {"text_edit", "teds", "order_edit"}
    assert (metrics["text_edit"], metrics["teds"]) == (0, 1)


@needs_shared
def test_dvc_repro_runs_on_three_real_pages(workspace, server):
    data = SHARED / "data/omnidocbench"
    shutil.copytree(data / "images", "data/real", copy_function=shutil.copyfile)
    Path("data/real").chmod(0o755)
    pages = [it for it in read_json(data / "gt/real.json") if (data / "images" / image_of(it)).exists()]
    write_json(Path("data/real/OmniDocBench.json"), pages)
    answers = read_json(data / "predictions/model_demo.json")
    for image in map(image_of, pages):
        server.labels[(data / "images" / image).read_bytes()] = answers[prediction_names(image)[0]]
    workspace.set({f"{SOURCE}.path": "data/real", f"{SOURCE}.labels_sha256": None, f"{SOURCE}.count": 3})
    keys = {"evaluator": None, "cdm": False, "require_gpu": False}
    workspace.set({f"benchmarks.omnidocbench.{key}": value for key, value in keys.items()})
    workspace.set({"run.benchmarks": ["omnidocbench"]})
    workspace.dvc("repro")

    official = read_json(data / "expected/model_demo.json")["pages"]
    edits = [official[image_of(page)]["text_block"]["Edit_dist"] for page in pages]
    assert workspace.metrics()["omnidocbench"]["vlm"]["text_edit"] == pytest.approx(sum(edits) / 3, abs=1e-6)
    assert [body["options"]["seed"] for body in server.asked] == [20260731] * 3


def image_of(page):
    return page["page_info"]["image_path"]
