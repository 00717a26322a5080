"""The real Docker engine, with a stand-in for the official image."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from base64 import b64decode
from pathlib import Path
from uuid import uuid4

import pytest
from support.commands import run
from support.needs import needs, needs_program
from support.page_cases import block, page
from support.pages import answered, page_record, use_demo_pages

from ocrlab._util.files import read_json
from ocrlab.errors import UserError
from ocrlab.evaluator.figures import evaluate_pages
from ocrlab.evaluator.records import AnsweredPage, NoResultError
from ocrlab.evaluator.run import Evaluator
from ocrlab.pipeline.results import load_result
from ocrlab.workspace import official_file

pytestmark = [
    pytest.mark.service,
    needs(shutil.which("docker") and not run("docker", "version", check=False).returncode, "a Docker engine"),
    needs_program("busybox"),
]


@pytest.fixture
def build(tmp_path):
    """Each test has an image of its own, so it sees only its own containers."""
    images = []

    def build(*changes, entry="/stand_in.sh"):
        with tarfile.open(archive := tmp_path / "image.tar", "w", dereference=True) as tar:
            tar.add(shutil.which("busybox"), "bin/busybox")
            tar.add(Path(__file__).with_name("stand_in.sh"), "stand_in.sh", filter=_executable)
            for name in ("sh", "basename", "cat", "env", "grep", "sleep"):
                link = tarfile.TarInfo(f"bin/{name}")
                link.type, link.linkname = tarfile.SYMTYPE, "busybox"
                tar.addfile(link)
        changes = [f'ENTRYPOINT ["{entry}"]', f"ENV BUILD={uuid4().hex}", *changes]
        images.append(run("docker", "import", *(f"--change={it}" for it in changes), archive).stdout.strip())
        return images[-1]

    yield build
    for image in images:
        for container in (left := containers(image, "--all")):
            run("docker", "rm", "--force", container)
        run("docker", "rmi", image)
        assert not left


def _executable(member):
    member.mode = 0o755
    return member


def containers(image, *options):
    return run("docker", "ps", "--quiet", *options, "--filter", f"ancestor={image}").stdout.split()


@pytest.mark.parametrize("user", ["0", "1234"])
def test_inputs_are_mounted_read_only_with_no_network(build, tmp_path, monkeypatch, user):
    (root := tmp_path / 'a, "b" 文件').mkdir()
    monkeypatch.chdir(root)
    with pytest.raises(NoResultError, match=r"wrote no metric_result\.json"):
        Evaluator(build(f"USER {user}"), True, 60).score(answered("LOOK_AROUND 答案"))
    [log] = root.glob(".store/cache/evaluator-logs/*")
    seen = log.read_text(encoding="utf-8")
    assert [line for line in seen.splitlines() if line.startswith("writable")] == ["writable result/new"]
    for expected in (
        "network cards: 0",
        "CDM_SAVE_VIS=0",
        "OMNIDOCBENCH_LATEX_TO_TEXT_TIMEOUT_SEC=0",
        '"image_path": "page000.png"',
        "match_method: quick_match",
        "LOOK_AROUND 答案",
    ):
        assert expected in seen


@pytest.mark.parametrize(
    ("word", "note"), [("STALL", "stalled"), ("SILENT", "crashed"), ("CRASH", "crashed")]
)
def test_a_page_that_breaks_the_evaluator_is_set_apart_and_still_counts(build, capsys, word, note):
    evaluator = Evaluator(build(), True, 8 if word == "STALL" else 60)
    rows = evaluate_pages(evaluator, answered("fine", word, "good"), "test")
    assert [(row["text_edit"], row["notes"]) for row in rows] == [(0.25, []), (1, [note]), (0.25, [])]
    assert "failed on page1.png" in capsys.readouterr().out


def test_any_image_name_is_scored_in_one_batch(build):
    names = ["a.jpg", "a.png", "a.jpeg", "B.JPG", "c.tif", "d.pdf#page=2", "e", "長" * 100 + ".webp"]
    pages = [AnsweredPage(page_record(name), "fine") for name in names]
    rows = evaluate_pages(Evaluator(build(), True, 60), pages, "test")
    assert [(row["text_edit"], row["notes"]) for row in rows] == [(0.25, [])] * len(names)
    assert len({row["files"]["container"] for row in rows}) == 1


def test_labels_that_leave_out_what_we_take_as_optional_are_scored(build):
    records = [
        page("One.") | {"layout_dets": [block("No id.")]},
        page("One.", "Two.", relations=[{"source_anno_id": 1, "target_anno_id": 2}]),
        page({"category_type": "text_block"}),
        page({"category_type": "table"}, block(None, "table")),
    ]
    rows = Evaluator(build(), True, 60).score([AnsweredPage(record, "fine") for record in records])
    assert [row["text_edit"] for row in rows] == [0.25] * len(records)


def test_a_failure_shows_its_cause(build):
    with pytest.raises(NoResultError, match="RecursionError: maximum recursion depth"):
        Evaluator(build(), True, 60).score(answered("RAISE"))


@pytest.mark.parametrize("word", ["KILLED", "HUNGRY"])
def test_a_page_is_not_scored_as_unanswered_for_lack_of_memory(build, word):
    with pytest.raises(UserError, match=r"twice on page0\.png.*more memory"):
        evaluate_pages(Evaluator(build(), True, 60), answered(word), "test")


def test_the_result_files_are_in_the_output_with_cached_pages_too(build, workspace):
    answers = use_demo_pages(workspace, evaluator=build())
    workspace.run_stages(until="evaluate")
    (answers / "table.md").write_text("Something else.")
    workspace.run_stages(until="evaluate")
    stored = read_json(official_file("demo_pages"))["vendor"]
    kept, images = stored["result_files"], [it["image"] for it in stored["pages"]]
    counted = sorted(sorted(container["pages"].values()) for container in kept["containers"])
    assert counted == [sorted(set(images) - {"table.png"}), ["table.png"]]
    for files in (container["files"] for container in kept["containers"]):
        assert files["runtime_environment.json"]["system"] == {"python_version": "3.10.16"}
        assert files["runtime_environment.log"] == "Python 3.10.16\n"
        assert files["metric_result.json"]["table"]["page"]["TEDS"] == {"ALL": 0.5}
    samples = json.loads(gzip.decompress(b64decode(kept["samples"]["table_result.json"])))
    assert [sample["image_name"] for sample in samples] == images
    assert kept["missing"] == []


def test_an_image_with_a_broken_tex_is_refused(build):
    image = build("ENV BROKEN_TEX=1")
    with pytest.raises(UserError, match="gives a right answer cdm 0"):
        Evaluator(image, True, 60).check()
    Evaluator(image, False, 60).check()


def test_an_image_that_is_missing_or_cannot_start_is_named(build):
    with pytest.raises(UserError, match="Docker has no image sha256:000"):
        Evaluator("sha256:" + "0" * 64, True, 60).check()
    with pytest.raises(UserError, match=r"could not start.*/nothing"):
        Evaluator(build(entry="/nothing"), True, 60).check()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_stage_leaves_no_container(build, workspace, number):
    image = build()
    (use_demo_pages(workspace, evaluator=image) / "table.md").write_text("STALL")
    workspace.run_stages(until="score")
    stage = subprocess.Popen(
        [sys.executable, "-m", "ocrlab", "stage", "evaluate", "demo_pages"],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while not any("sleep" in run("docker", "top", it, check=False).stdout for it in containers(image)):
            assert stage.poll() is None
            time.sleep(0.2)
    finally:
        os.killpg(stage.pid, number)
    assert b"Traceback" not in stage.communicate(timeout=60)[1]
    assert stage.returncode != 0
    assert not containers(image, "--all")


def test_the_official_figures_become_the_headline(build, workspace):
    use_demo_pages(workspace, evaluator=(image := build()))
    workspace.run_stages()
    metrics = workspace.metrics()["demo_pages"]["vendor"]
    assert (metrics["text_edit"], metrics["teds"]) == (0.25, 0.5)
    assert load_result("demo_pages", "vendor").manifest.conditions["evaluator"] == image
