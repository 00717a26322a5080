import json
import os
from pathlib import Path

import pytest
from PIL import Image
from support.commands import ocrlab, refusal, run
from support.needs import REPO

from ocrlab.params import parse_params, read_yaml

SECRET = "王建國"


def add_scans(folder, size=(120, 40), **more):
    (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, "white").save(folder / f"{SECRET}.png")
    row = {"image": f"{SECRET}.png", "text": SECRET, **more}
    (folder / "labels.jsonl").write_text(json.dumps(row, ensure_ascii=False), encoding="utf-8")
    return folder / "labels.jsonl"


def entry(folder):
    params = parse_params(read_yaml(Path(folder, "params.yaml")))
    assert params.run.benchmarks == ["my_data"]
    return params.benchmarks["my_data"]


def assert_private(folder):
    run("git", "add", "-A", cwd=folder)
    assert SECRET not in run("git", "ls-files", "-z", cwd=folder).stdout
    assert not run(
        "git", "grep", "--cached", "-l", SECRET, "--", ":!data/demo", cwd=folder, check=False
    ).stdout


def test_three_commands_compare_two_models_where_git_has_no_identity(monkeypatch, server):
    for name in [name for name in os.environ if name.startswith(("GIT_AUTHOR", "GIT_COMMITTER"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    labels = add_scans(folder := "我的 掃描")
    server.labels[Path(folder, f"{SECRET}.png").read_bytes()] = SECRET
    server.digests["glm-ocr:bf16"] = "c" * 64
    printed = ocrlab("init", folder, "--data", labels).stdout
    assert "git had no user.name" in printed and f"cd '{folder}' && dvc repro" in printed
    assert "dvc cache dir --local" in printed
    assert entry(folder).source.path == "labels.jsonl"
    Path(folder, "answers.tsv").write_text(f"{SECRET}.png\t王建華", encoding="utf-8")
    vendor = "+models.vendor={backend:files,path:answers.tsv}"
    run("dvc", "exp", "run", "-S", vendor, "-S", "run.models=[vendor,glm-ocr]", cwd=folder)
    metrics = json.loads(Path(folder, "metrics/metrics.json").read_text())["my_data"]
    assert (metrics["vendor"]["em"], metrics["glm-ocr"]["em"]) == (0, 1)
    assert_private(folder)
    assert {"dvc.lock", "probe.lock", "metrics/metrics.json"} < set(
        run("git", "ls-files", cwd=folder).stdout.split()
    )


@pytest.mark.parametrize("place", ["lab/scans", "lab/data", "lab/data/scans", "elsewhere"])
def test_private_files_stay_out_of_git(place):
    ocrlab("init", "lab", "--data", add_scans(place))
    assert not run("git", "status", "--porcelain", cwd="lab").stdout
    assert_private("lab")
    assert Path("lab", entry("lab").source.path).is_file()
    assert Path("lab/experiments/study.yaml").is_file() and Path("lab/data/demo/words/labels.tsv").is_file()


def test_files_that_come_later_stay_out_of_git_too():
    ocrlab("init", "lab")
    add_scans("lab/scans")
    Path("lab/answers.tsv").write_text(f"a.png\t{SECRET}", encoding="utf-8")
    assert_private("lab")


def test_images_whose_paths_start_elsewhere():
    labels = add_scans("set/images").rename("set/labels.jsonl")
    assert "--images" in refusal("init", "lab", "--data", labels)
    ocrlab("init", "lab", "--data", labels, "--images", "set/images")
    assert entry("lab").source.images == "images"


@pytest.mark.parametrize(
    ("size", "more", "expected"),
    [
        ((900, 250), {}, ("text", "line")),
        ((900, 1200), {}, ("text", "page")),
        ((900, 1200), {"fields": [{"name": "a", "kind": "person", "value": SECRET}]}, ("names", "page")),
    ],
)
def test_the_task_and_layout_suit_the_data(size, more, expected):
    ocrlab("init", "lab", "--data", add_scans("scans", size, **more))
    assert (entry("lab").task, entry("lab").layout) == expected


def test_options_are_written_down_and_a_long_label_gets_room():
    add_scans("scans")
    Path("scans/l.csv").write_text(f"檔名,正解\n{SECRET}.png,{'字' * 300}\n", encoding="big5")
    options = ["--encoding", "big5", "--image-column", "檔名", "--text-column", "正解", "--layout", "page"]
    ocrlab("init", "lab", "--data", "scans/l.csv", *options)
    made = entry("lab")
    assert (made.source.encoding, made.source.columns.text, made.layout) == ("big5", "正解", "page")
    assert made.options.num_predict == 1024


@pytest.mark.parametrize("name", ["params.yaml", "data/raw/scan.png", "metrics/mine.csv"])
def test_a_users_file_is_never_overwritten(name):
    (path := Path("lab", name)).parent.mkdir(parents=True)
    path.write_text("mine")
    assert "already has" in refusal("init", "lab")
    assert [file for file in Path("lab").rglob("*") if file.is_file()] == [
        path
    ] and path.read_text() == "mine"


def test_a_repository_keeps_its_ignore_rules_and_staged_work():
    run("git", "init", "lab")
    Path("lab/.gitignore").write_text("*.key")
    Path("lab/notes.txt").write_text("mine")
    run("git", "add", "notes.txt", cwd="lab")
    ocrlab("init", "lab")
    assert Path("lab/.gitignore").read_text().startswith("*.key\n")
    assert run("git", "status", "--porcelain", cwd="lab").stdout == "A  notes.txt\n"


def test_bad_labels_leave_nothing_behind():
    add_scans("scans").with_name(f"{SECRET}.png").unlink()
    assert "line 1: no image" in refusal("init", "lab", "--data", "scans/labels.jsonl")
    assert not Path("lab").exists()


def test_a_clone_spares_a_users_files_as_a_new_workspace_does():
    ocrlab("init", "lab")
    assert (REPO / ".dvcignore").read_text() == Path("lab/.dvcignore").read_text()
