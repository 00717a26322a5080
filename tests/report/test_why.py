"""A scripted study, in which one model refuses, one loops and one wraps right answers."""

import json
import re
from pathlib import Path

import pytest
from analysis.made import call, call_json
from lxml import html
from support.study import FAULTS, record, script_study
from wcwidth import wcswidth

import ocrlab
from ocrlab import workspace as paths
from ocrlab.pipeline.dvc_repo import experiment_ref
from ocrlab.records import Approval, Manifest
from ocrlab.report.html import INDEX


@pytest.fixture
def study(workspace):
    script_study(workspace)
    workspace.run_stages()
    return workspace


def words(element):
    return " ".join(" ".join(element.itertext()).split())


def test_the_first_screen_and_compare_name_each_true_cause_with_its_count(study):
    page = html.fromstring(INDEX.read_text(encoding="utf-8"))
    overview = page.find(".//main")[0]
    rows = {row[0].text: words(row[1]) for row in overview.find(".//tbody")}
    assert list(rows) == ["steady", "refuser", "looper", "wrapper"]
    assert "gave up: 14 " in rows["refuser"] and "looped: 20 " in rows["looper"]
    assert "right but wrapped: 30 " in rows["wrapper"] and "look-alike: 2 " in rows["steady"]
    assert "steady beats refuser by 15.00 points of EM" in words(overview)
    assert "refuser gave up on 14 of 80 samples (steady: 0)" in words(overview)
    assert "unrelated" not in words(page.get_element_by_id("words/charts"))

    every_pair, results = call("compare").stdout, ocrlab.load()["words"]
    for model, (cause, count) in FAULTS.items():
        (found,) = call_json("compare", "steady", model)["comparisons"]
        assert found["causes"][0] == {"cause": cause, "a": 0, "b": count, "delta": pytest.approx(-count / 80)}
        assert found["why"].endswith(", while other causes win 2.50 back.")
        assert f" on {count} of 80 samples (steady: 0), " in found["why"] and found["why"] in every_pair
        assert found["why"] in call("compare", "steady", model, "--markdown", "--html", "pair.html").stdout
        assert found["why"] in words(html.parse("pair.html").getroot()) and found["why"] in words(page)
        assert ocrlab.compare(results["steady"], results[model]).causes[0].b == count

    (found,) = call_json("compare", "steady", "looper")["comparisons"]
    assert (found["slices"][0]["value"], found["slices"][0]["part"]) == ("vertical", pytest.approx(-0.25))
    assert [one["slice"] for one in found["examples"] if not one["gained"]] == [["shape", "vertical"]] * 3
    loops = page.xpath("//figure[.//h4 = '% of samples: looped']//tr[th = 'vertical (20)']/td/text()")
    assert loops == ["0", "0", "100.0", "0"]


def test_a_price_gives_money_and_changes_only_what_the_report_depends_on(study):
    def probes():
        return {file: file.read_bytes() for file in [*paths.PROBE.rglob("*.json"), paths.PROBE_LOCK]}

    before, metrics = probes(), study.metrics()
    study.set({"models.looper.price": {"output": 2000, "sample": 0.001}})
    costs = {one["model"]: one["cost"] for one in call_json("leaderboard")["benchmarks"]["words"]}
    looper = costs["looper"]
    assert looper["money_per_1000"] == pytest.approx(2 * looper["output_tokens"] + 1)
    assert (looper["looping"], costs["refuser"]["refused"]) == (20 / 80, 14 / 80)
    assert costs["steady"]["money_per_1000"] is None and looper["latency"] > 0
    study.run_stages()
    assert [file for file, content in probes().items() if content != before[file]] == [paths.REPORT_PROBE]
    assert study.metrics() == metrics and "price of 1,000" in INDEX.read_text(encoding="utf-8")


def test_experiments_are_ranked_with_their_settings_and_a_clone_ranks_what_git_holds(workspace, monkeypatch):
    script_study(workspace)
    workspace.set({"run.models": ["wrapper"]})
    head = record(workspace)
    terse = "canary-only-the-text-and-nothing-else-at-all"
    for name, change in {terse: {"prompt": "只要文字 canary " * 9}, "lenient": {"scorer": "lenient"}}.items():
        workspace.set({f"benchmarks.words.{key}": value for key, value in change.items()})
        workspace.git("update-ref", experiment_ref(head, name), record(workspace))
        workspace.git("reset", "--hard", head)

    (ranking,) = call_json("leaderboard", "--experiments")["rankings"]
    assert [(it["name"], it["value"], it["verdict"]) for it in ranking["entries"]] == [
        (terse, 1, "better"),
        ("HEAD", 50 / 80, "baseline"),
        ("lenient", 50 / 80, "identical"),
    ]
    assert [[change["name"] for change in it["changes"]] for it in ranking["entries"]] == [
        ["prompt"],
        [],
        ["scorer"],
    ]
    text = call("leaderboard", "--experiments").stdout
    assert f"Keep {terse} (prompt=" in text and "+37.50" in text and "scorer=lenient" in text
    assert max(map(wcswidth, text.split("\n\n")[1].splitlines())) <= 120
    assert call_json("leaderboard", terse, "HEAD")["rankings"][0]["entries"][1]["verdict"] == "worse"

    workspace.run_stages()
    call("report", "--experiments", "all.html")
    assert f"Keep {terse}" in words(html.parse("all.html").find(".//main")[0])
    workspace.set({"report.summary_only": True})
    call("report", "--experiments", "summary.html")
    shared = [call("leaderboard", "--experiments", form).stdout for form in ("--json", "--markdown")]
    assert all("better" in it and "canary" not in it for it in [*shared, Path("summary.html").read_text()])

    workspace.git("clone", ".", "data/clone")
    workspace.git("-C", "data/clone", "fetch", "origin", "refs/exps/*:refs/exps/*")
    monkeypatch.chdir("data/clone")
    assert re.search(r"HEAD +62.50 +baseline", call("leaderboard").stdout)
    text = call("leaderboard", "--experiments").stdout
    assert re.search(r"100.00 +\+37.50 +untested +prompt=", text) and "as git recorded them" in text


def test_the_advice_credits_no_kinder_scorer_or_lucky_seed_and_names_the_best_baseline(workspace):
    script_study(workspace)
    workspace.set({"run.models": ["wrapper", "steady"]})
    scripted = workspace.server.answer
    workspace.server.answer = lambda label, body: (
        label if body["options"].get("seed") else scripted(label, body).replace("圖中的文字是", "")
    )
    head = record(workspace)
    for name, (key, value) in {
        "kind": ("scorer", "lenient"),
        "terse": ("prompt", "只要文字"),
        "lucky": ("options", {"temperature": 0, "num_predict": 80, "seed": 2}),
    }.items():
        workspace.set({f"benchmarks.words.{key}": value})
        workspace.git("update-ref", experiment_ref(head, name), record(workspace))
        workspace.git("reset", "--hard", head)
    assert "Keep HEAD: only runs that were scored" in call("leaderboard", "HEAD", "kind").stdout
    text = call("leaderboard", "HEAD", "kind", "terse").stdout
    assert "Keep terse:wrapper" in text and "best, HEAD:steady, is 2.50 points" in text
    text = call("leaderboard", "HEAD", "lucky").stdout
    assert "may be a lucky one" in text and "Keep" not in text


def test_a_public_report_keeps_prompts_sources_and_slices_and_no_canary(workspace, monkeypatch):
    script_study(workspace)
    sources = {"steady": "https://canary:key@example.org/steady.gguf", "looper": "/home/canary/looper.gguf"}
    workspace.set({f"models.{model}.source": source for model, source in sources.items()})
    workspace.set({"benchmarks.words.prompt": "Read the sign.", "report.title": "Signs of Taipei"})
    workspace.run_stages()
    load = Manifest.from_json

    def approved(stored):
        manifest = load(stored)
        manifest.approvals.append(Approval("the smoke run", "canary-login", "2026-08-01", "at the prompt"))
        return manifest

    monkeypatch.setattr(Manifest, "from_json", approved)
    canaries = ["canary", "牛肉麵", "抱歉", "圖中的文字", "crop-", "data:image"]
    call("report", "full.html")
    call("report", "--public", "public.html")
    full, public = (Path(f"{name}.html").read_text(encoding="utf-8") for name in ("full", "public"))
    assert [word for word in canaries if word in full] == canaries
    assert [word for word in canaries if word in public] == []
    kept = ["Read the sign.", "example.org/steady.gguf", "looper.gguf", "vertical", "<h1>Signs of Taipei"]
    assert [word for word in kept if word in public] == kept


def test_the_plot_for_dvc_holds_one_metric(documents):
    assert [bar["run"] for bar in json.loads(paths.METRICS_FILES[1].read_text())] == ["names vendor cer"]
