import json
import re
import zlib
from base64 import b64decode
from importlib import import_module
from pathlib import Path

import pytest
from analysis.made import call_json
from support.commands import ocrlab
from support.file_servers import HubServer
from support.needs import REPO, SHARED, needs_shared
from support.olmocr_cases import EVERY_KIND, EVERY_KIND_PAGE, lines, write_files, write_reference
from support.pdfs import bars
from support.study import commit_scores

from ocrlab import compare, load, score
from ocrlab.analysis.slices import slice_places
from ocrlab.analysis.stats.intervals import interval
from ocrlab.analysis.stats.tally import Tally, groups_of
from ocrlab.data.documents import page_images, pages_of
from ocrlab.data.source import PDF_SIDE, Source
from ocrlab.errors import UserError
from ocrlab.pipeline.own_entry import own_entry
from ocrlab.scoring.olmocr import katex
from ocrlab.tasks.olmocr import OVERALL

HELLO, NO_FOOTER = {"type": "present", "text": "hello"}, {"type": "absent", "text": "the footer"}


def scored(tests, answers, **options):
    return score(write_files(Path("bench"), tests), write_files(Path("answers"), answers), **options)


def answer_every_page(server, text):
    pages = page_images(bars(2), pages_of("a.pdf", 2), PDF_SIDE)
    server.labels |= {image: text for _, image in pages}


def verdicts(result):
    return {name: passed for row in result.decoded_rows() for name, passed in row["tests"].items()}


def notices(result):
    return {notice.code: notice.values["count"] for notice in result.manifest.notices}


@needs_shared
@pytest.mark.parametrize("name", ["sample", "sample_history", "generated", "generated_2"])
def test_the_official_verdicts_are_equal(tmp_path, name):
    case = SHARED / "data/olmocr-bench" / name
    expected = json.loads((case / "expected.json").read_bytes())
    candidates = write_reference(case, tmp_path)
    assert {it.name for it in candidates} == set(expected)
    for candidate in candidates:
        result, official = score(tmp_path, candidate, task="olmocr"), expected[candidate.name]
        assert verdicts(result) == official["verdicts"]
        wanted = {"overall": 100 * official["overall"]}
        for group, counts in official["groups"].items():
            wanted[f"group={group.removesuffix('.jsonl')}.overall"] = 100 * counts["passed"] / counts["total"]
        wanted |= {f"{kind}_rate": it["mean"] for kind, it in official["by_type"].items()}
        assert {key: result.metrics[key] for key in wanted} == pytest.approx(wanted)


def test_the_command_runs_every_kind_and_writes_the_verdicts():
    write_files(Path("bench"), {"all.jsonl": lines(*EVERY_KIND), "mine/a_pg1_repeat1.md": EVERY_KIND_PAGE})
    done = ocrlab("score", "bench", "bench/mine", "--task", "olmocr", "--json", "--per-sample", "rows.jsonl")
    figures = json.loads(done.stdout)
    assert (figures["overall"], figures["group=all.overall"], figures["postprocess"]) == (100, 100, "raw")
    assert json.loads(Path("rows.jsonl").read_text())["tests"] == {f"t{n}": True for n in range(8)}


def test_more_than_half_of_the_attempts_must_pass_and_each_is_cleaned_alone():
    answers = {
        "a_pg1_repeat1.md": "hello",
        "a_pg1_repeat2.md": "<think>hello</think>bye",
        "a_pg1_repeat3.md": "x",
    }
    answers |= {"a_pg2_repeat1.md": "hello", "a_pg2_repeat2.md": "bye"}
    tests = {"t.jsonl": lines(HELLO, HELLO | {"page": 2})}
    assert verdicts(scored(tests, answers)) == {"t0": True, "t1": False, "a.pdf_baseline": True}
    assert not verdicts(scored(tests, answers, postprocess="clean"))["t0"]


def test_a_missing_answer_fails_its_own_tests_and_a_blank_one_is_counted():
    tests = lines(NO_FOOTER, NO_FOOTER | {"page": 2}, NO_FOOTER | {"pdf": "b.pdf"})
    result = scored({"t.jsonl": tests}, {"a_pg2_repeat1.md": ""})
    assert [name for name, passed in verdicts(result).items() if passed] == ["t1"]
    assert notices(result) == {"missing": 1, "blank_passes": 1, "unanswered_tests": 4}


def test_groups_weigh_alike_and_each_is_a_slice():
    files = {"big.jsonl": lines(HELLO, HELLO, HELLO, HELLO | {"pdf": "b.pdf"}), "pdfs/c.pdf": bars(1)}
    files["small.jsonl"] = lines(HELLO | {"id": "other", "pdf": "b.pdf"})
    rows = (result := scored(files, {"a.md": "hello", "b.md": "bye", "c.md": "fine"})).rows
    tally = Tally(OVERALL, rows, groups_of(rows))
    slices = {name: tally.value_at(places) for name, places in slice_places(rows)["group"].items()}
    assert slices == pytest.approx({"baseline": 100, "big": 75, "small": 0})
    assert [result.metrics["overall"], tally.value, tally.value_at([0])] == pytest.approx(
        [175 / 3, 175 / 3, 100]
    )


def test_intervals_and_paired_tests_resample_pages():
    def result(tests_a_page, right):
        tests = [HELLO | {"pdf": f"{page}.pdf"} for page in range(20) for _ in range(tests_a_page)]
        return scored(
            {"t.jsonl": lines(*tests)}, {f"{n}.md": "hello" if n < right else "x" for n in range(20)}
        )

    few, many = result(1, 10), result(30, 10)
    assert interval(OVERALL, many.rows) == pytest.approx(interval(OVERALL, few.rows))
    assert compare(many, result(30, 12)).differences[0].verdict == "unclear"
    assert compare(many, result(30, 20)).differences[0].verdict == "better"


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ({"type": "presnt"}, "present"),
        ({"text": "a"}, "no `type`"),
        (HELLO | {"max_diff": 1}, "max_diffs"),
        (HELLO | {"page": "1"}, "`page`"),
        (HELLO | {"page": 3}, "ends at page 2"),
        (HELLO | {"id": "t0"}, "used twice"),
        (HELLO | {"text": "** **"}, "`text` is blank"),
        ({"type": "table"}, "`cell`"),
        ({"type": "order", "before": "ab", "after": "cd", "max_diffs": 2}, "half the length"),
    ],
)
def test_a_bad_test_is_refused_with_its_place(test, message):
    with pytest.raises(UserError, match=f"t.jsonl, line 2.*{message}"):
        scored({"t.jsonl": lines(HELLO, test), "pdfs/a.pdf": bars(2)}, {"a.md": ""})


def test_only_math_needs_the_extra(monkeypatch):
    monkeypatch.setattr(katex, "find_spec", lambda name: None)
    others = [test for test in EVERY_KIND if test["type"] != "math"]
    assert scored({"t.jsonl": lines(*others)}, {"a.md": EVERY_KIND_PAGE}).metrics["overall"] == 100
    with pytest.raises(UserError, match=re.escape("pip install 'ocrlab[olmocr]'")):
        scored({"t.jsonl": lines(*EVERY_KIND)}, {})


def test_own_tests_run_page_by_page_to_a_report_and_may_be_chinese(workspace, tmp_path):
    example = re.search(r"```json\n(.*?)```", (REPO / "docs/olmocr.md").read_text("utf-8"), re.DOTALL)[1]
    folder = write_files(tmp_path / "contracts", {"text.jsonl": example, "pdfs/lease.pdf": bars(2)})
    pages = ["每月租金", "|押金|63,000|\n|租金|1|"]
    write_files(tmp_path / "mine", {f"lease_pg{n}_repeat1.md": text for n, text in enumerate(pages, 1)})
    answer_every_page(workspace.server, pages[0])
    entry, _ = own_entry(Source(path=str(folder)), workspace.root, None, None)
    recorded = {"backend": "files", "path": str(tmp_path / "mine")}
    workspace.set({"benchmarks.own": entry, "run.benchmarks": ["own"], "models.mine": recorded})
    workspace.set({"run.models": ["vlm", "mine"]})
    workspace.run_stages()
    results = load()["own"]
    wanted = {"rent": True, "footer": True, "deposit": False, "lease.pdf_baseline": True}
    assert verdicts(results["vlm"]) == verdicts(results["mine"]) == wanted
    assert not verdicts(score(folder, tmp_path / "mine"))["lease.pdf_baseline"]
    html = (workspace.root / "data/report/index.html").read_text("utf-8")
    shown = zlib.decompress(b64decode(re.search(r'"chunks": ?\[\[1, ?"([^"]+)', html)[1])).decode()
    assert "There is no table to hold “36,000”" in shown and "No table has the cell “36,000”" in shown
    assert "<del>" not in html.partition("<dialog")[0]
    commit_scores(workspace)
    (ranking,) = call_json("leaderboard", "HEAD")["rankings"]
    assert [entry["value"] for entry in ranking["entries"]] == [pytest.approx(250 / 3)] * 2


def test_a_gap_is_put_down_to_the_kind_of_test_that_failed():
    tests = {"t.jsonl": lines(HELLO, NO_FOOTER | {"pdf": "b.pdf"}, HELLO | {"pdf": "c.pdf"})}
    good = scored(tests, {f"{name}_pg1_repeat1.md": "hello" for name in "abc"})
    Path("answers/c_pg1_repeat1.md").unlink()
    bad = scored(tests, {"a_pg1_repeat1.md": "goodbye", "b_pg1_repeat1.md": "the footer"})
    found = compare(good, bad)
    counts = {part.cause: part.b for part in found.causes}
    assert counts == {
        "gave_up": 1,
        "text_missing": 1,
        "text_unwanted": 1,
    }
    assert ("a.pdf", "", "✗ t0") in [(it.image, it.a, it.b) for it in found.examples]


@pytest.mark.parametrize("place", ["hub", "copy", "copy/bench_data"])
def test_olmocr_bench_comes_from_the_pinned_revision_or_a_copy(workspace, tmp_path, monkeypatch, place):
    files = {"bench_data/pdfs/x/a.pdf": bars(1), "bench_data/pdfs/y/b.pdf": bars(2), "README.md": b""}
    for name, pdf in (("one", "x/a.pdf"), ("two", "y/b.pdf")):
        files[f"bench_data/{name}.jsonl"] = lines(HELLO | {"pdf": pdf, "id": name}).encode()
    write_files(tmp_path / "copy", files)
    answer_every_page(workspace.server, "hello 臺北")
    with HubServer() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        for name in ("HF_HUB_OFFLINE", "HF_TOKEN", "HF_HUB_CACHE"):
            monkeypatch.delenv(name, raising=False)
        source = {"hub": hub.name, "revision": hub.commit(files), "count": 2}
        hub.commit({"README.md": b"main has moved on"})
        source["path"] = None if place == "hub" else str(tmp_path / place)
        workspace.set({f"benchmarks.olmocr_bench.source.{key}": it for key, it in source.items()})
        workspace.set({"run.benchmarks": ["olmocr_bench"], "benchmarks.olmocr_bench.require_gpu": False})
        workspace.run_stages(until="probe")
        ocrlab("stage", "fetch", "olmocr_bench")  # the hub's client reads its address once, on import
    for stage in ("fingerprint", "infer", "postprocess", "score"):
        run = import_module(f"ocrlab.stages.{stage}").run
        if stage == "infer":
            import_module("ocrlab.stages.smoke").run()
        run("olmocr_bench", *["vlm"] if stage == "infer" else [])
    summary = json.loads(Path("data/scores/olmocr_bench/vlm.json").read_bytes())["summary"]
    assert [summary[f"group={name}.overall"] for name in ("one", "two", "baseline")] == [100, 100, 0]
