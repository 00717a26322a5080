"""The backends that generate nothing."""

import sys
from pathlib import Path

import pytest
from support.jobs import make_job, texts
from support.workspace import WORDS

from ocrlab.backends.base import Outage
from ocrlab.errors import UserError
from ocrlab.inference.runner import complete
from ocrlab.inference.store import open_store
from ocrlab.pipeline.results import load_result
from ocrlab.workspace import plan_file


def answers_of(server, *command, **more):
    with open_store() as store:
        return complete(make_job(server, 3, {"backend": "command", "command": list(command)}, **more), store)


def test_a_program_gets_the_image_as_a_file_or_on_standard_input(server):
    assert (
        texts(answers_of(server, "cat", "{image}"))
        == texts(answers_of(server, "cat"))
        == ["words 0", "words 1", "words 2"]
    )


def test_no_shell_is_involved_and_no_sample_name_is_given(server):
    first = texts(answers_of(server, "echo", "$HOME;", "{image}"))[0]
    assert first.startswith("$HOME; /") and "secret-name" not in first
    assert not Path(first.split()[1]).exists()


def test_a_programs_failure_is_the_samples_unless_it_fails_on_everything(server):
    answers = answers_of(server, "sh", "-c", "if grep -q 'words 1'; then echo unreadable >&2; exit 3; fi")
    assert [answer["error"] for answer in answers] == [None, "`sh` ended with status 3: unreadable", None]
    with pytest.raises(Outage, match="warm-up"):
        answers_of(server, "false")
    with pytest.raises(Outage, match="no program `no-such-ocr`"):
        answers_of(server, "no-such-ocr")


def test_a_programs_version_and_script_are_its_identity(server):
    def signature():
        entry = {"backend": "command", "command": [sys.executable, "ocr.py"], "version_command": ["cat", "v"]}
        return make_job(server, 1, entry).request.signature

    Path("ocr.py").write_text("print(1)")
    Path("v").write_text("1.0\nFound AVX")
    first = signature()
    Path("v").write_text("1.0\nFound SSE")
    assert signature() == first
    Path("v").write_text("1.1")
    second = signature()
    Path("ocr.py").write_text("print(22)")
    assert len({first, second, signature()}) == 3


@pytest.fixture
def vendor(workspace):
    workspace.set({"models.vendor": {"backend": "files", "path": "answers.tsv"}, "run.models": ["vendor"]})
    return Path("answers.tsv")


def test_files_are_found_by_name_and_read_again_when_edited(workspace, vendor):
    Path("data/words/1.png").write_bytes(Path("data/words/0.png").read_bytes())
    vendor.write_text(f"0.png\t{WORDS[0]}\n1.png\t{WORDS[1]}\n2.png\twrong\n", "utf-8")
    workspace.run_stages()
    result = load_result("words", "vendor")
    assert [row["em"] for row in result.rows] == [1, 1, 0, 0, 0, 0]
    assert result.metrics["flagged_missing"] == 3 and result.manifest.engineering.latency_mean is None
    vendor.write_text(vendor.read_text("utf-8").replace("wrong", WORDS[2]), "utf-8")
    workspace.run_stages()
    assert workspace.metrics()["words"]["vendor"]["em"] == 0.5


def test_files_that_match_nothing_stop_in_preflight(workspace, vendor, server):
    vendor.write_text("elsewhere.png\tx\n")
    workspace.set({"run.models": ["vlm", "vendor"]})
    with pytest.raises(UserError, match="preflight: vendor on words"):
        workspace.run_stages()
    assert server.asked == []


def test_prompt_and_options_leave_their_plans_alone(workspace, vendor):
    vendor.write_text("0.png\tx\n")
    models = ["vendor", "ppocr", "cat"]
    workspace.set({"models.cat": {"backend": "command", "command": ["cat"]}, "run.models": models})

    def plans():
        workspace.run_stages(until="probe")
        return [plan_file("words", model).read_bytes() for model in models]

    before = plans()
    workspace.set({"benchmarks.words.prompt": "New.", "benchmarks.words.options.seed": 1, "ollama.top_k": 2})
    assert plans() == before
