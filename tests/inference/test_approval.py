"""The smoke run and its approval."""

import os
import pty
import shutil
import subprocess
import sys
from copy import copy as duplicate

import pytest
from click.testing import CliRunner
from support.jobs import make_job, only
from support.server import Response, Said

from ocrlab.cli import ocrlab
from ocrlab.errors import UserError
from ocrlab.inference.approval import clear
from ocrlab.inference.export import read_export
from ocrlab.inference.store import open_store
from ocrlab.params import read_yaml
from ocrlab.stages import infer
from ocrlab.workspace import raw_file


@pytest.fixture
def gated(workspace):
    path = workspace.add_images("many", [f"字{number}" for number in range(30)])
    workspace.set({"benchmarks.words.source.path": str(path), "run.approve_above": 25})
    return workspace


def command(*arguments):
    return CliRunner().invoke(ocrlab, arguments)


def stops(workspace):
    with pytest.raises(UserError, match="ocrlab approve"):
        workspace.run_stages(until="infer")
    return len(workspace.server.take())


def passes(workspace):
    workspace.run_stages(until="infer")
    return len(workspace.server.take())


def copy_of_workspace(workspace, folder):
    copied = duplicate(workspace)
    copied.root = shutil.copytree(workspace.root, folder)
    return copied


def test_status_shows_experiments_that_ran_in_a_copy(gated, tmp_path, monkeypatch):
    copy = copy_of_workspace(gated, tmp_path / "copy")

    def in_copy(name, penalty, step):
        copy.set({"ollama.repeat_penalty": penalty})
        with monkeypatch.context() as patch:
            patch.chdir(copy.root)
            patch.setenv("DVC_ROOT", str(gated.root))
            patch.setenv("DVC_EXP_NAME", name)
            step(copy)
        return [" ".join(line.split()[2:]) for line in command("status").output.splitlines() if "vlm" in line]

    assert in_copy("one", 1.1, stops) == ["20/20 smoke run done one"]
    assert in_copy("two", 1.2, stops) == ["20/20 smoke run done one", "20/20 smoke run done two"]
    copy.set({"run.approve_above": None})
    assert in_copy("two", 1.2, passes) == ["20/20 smoke run done one", "30/30 done two"]
    assert in_copy("one", 1.1, passes) == ["30/30 done one"]


def test_one_approval_covers_all_models_and_the_smoke_answers_are_reused(gated, server):
    gated.set({"run.models": ["vlm", "other"]})
    server.answer = lambda label, body: Said(f"\x1b[2J{label}", "length")
    assert stops(gated) == 40
    assert stops(gated) == 0  # though only 10 each are left, which is under the limit
    with pytest.raises(UserError, match="ocrlab approve"):
        infer.run("words", "vlm")
    assert command("status").output.count("needs approval") == 2

    assert command("approve").exit_code != 0 and stops(gated) == 0
    shown = command("approve", "--yes").output
    assert shown.count("\\x1b[2J字") == shown.count("truncated") == 40 and "\x1b" not in shown
    assert shown.count("10 more requests, about 0:00:0") == 2
    assert passes(gated) == 20
    (approval,) = read_export(raw_file("words", "vlm"))[0].to_json()["approvals"]
    assert approval["how"] == "ocrlab approve --yes"


def test_an_approval_holds_for_its_conditions_alone(gated, capsys):
    stops(gated)
    gated.set({"ollama.top_k": 5})
    stops(gated)
    command("approve", "--yes")
    assert passes(gated) == 10
    gated.set({"ollama.top_k": 64})  # waiting once, but replaced before the approval
    assert stops(gated) == 0
    assert "options.top_k: 5 -> 64" in capsys.readouterr().out


def test_a_corrected_label_needs_no_new_approval(gated):
    stops(gated)
    command("approve", "--yes")
    labels = gated.root / "data/many/labels.tsv"
    labels.write_text(labels.read_text("utf-8").replace("字1\n", "宇1\n"), "utf-8")
    assert passes(gated) == 10


@pytest.mark.parametrize("limit", [30, None])
def test_no_approval_is_needed_up_to_the_limit(gated, limit):
    gated.set({"run.approve_above": limit})
    assert passes(gated) == 30


def test_a_raised_limit_leaves_nothing_waiting(gated):
    stops(gated)
    gated.set({"run.approve_above": 30})
    assert passes(gated) == 10 and "Nothing is waiting" in command("approve").output


def test_the_limit_is_on_a_models_sum(server, store):
    jobs = [make_job(server, 30, benchmark=name) for name in ("one", "two")]
    with pytest.raises(UserError, match="60 new requests"):
        clear(jobs, store, 50)


def test_a_smoke_run_that_broke_off_does_not_slip_under_the_limit(server, store):
    job = make_job(server, 30)
    server.answer = lambda label, body: Response(401, {}) if len(server.asked) > 15 else label
    with pytest.raises(UserError, match="API key"):
        clear([job], store, 25)
    server.answer = only((), None)
    with pytest.raises(UserError, match="ocrlab approve"):
        clear([job], store, 25)


def test_an_experiment_that_stopped_in_another_folder_can_be_approved(
    workspace, server, tmp_path, monkeypatch
):
    job = make_job(server, 30)
    with monkeypatch.context() as experiment, open_store() as store:
        experiment.setenv("DVC_ROOT", str(workspace.root))
        experiment.chdir(tmp_path)
        with pytest.raises(UserError):
            clear([job], store, 25)
    assert "Approved" in command("approve", "--yes").output
    with open_store() as store:
        clear([job], store, 25)


def test_at_a_terminal_the_gate_asks(gated):
    stops(gated)
    for typed, status in ((b"n\n", 1), (b"y\n", 0)):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, typed)
        stage = [sys.executable, "-m", "ocrlab", "stage", "smoke"]
        assert subprocess.run(stage, stdin=terminal, stdout=terminal, timeout=120).returncode == status
        os.close(keyboard)
        os.close(terminal)
    assert passes(gated) == 10


def test_offline_keeps_the_answers_after_an_update(gated, server, monkeypatch, capsys):
    stops(gated)
    command("approve", "--yes")
    passes(gated)
    server.version = "0.30.0"
    assert stops(gated) == 20
    assert (
        "0.24.0 to 0.30.0. To keep its stored answers instead, run with OCRLAB_OFFLINE=1"
        in capsys.readouterr().out
    )

    monkeypatch.setenv("OCRLAB_OFFLINE", "1")
    server.log.clear()
    assert passes(gated) == 0 and server.log == []
    assert read_export(raw_file("words", "vlm"))[0].conditions["server_version"] == "0.24.0"
    gated.set({"ollama.seed": 1})  # the new server must not answer under the old one's name
    with pytest.raises(UserError, match="version changed"):
        passes(gated)
    assert server.asked == []


def test_params_yaml_can_hold_the_choice_to_stay_offline(workspace, server, monkeypatch):
    assert (
        read_yaml(workspace.root / "params.yaml")["run"]["offline"] is False
    )  # `dvc exp run -S` needs the key
    passes(workspace)
    server.version = "0.30.0"
    workspace.set({"run.offline": True})
    assert passes(workspace) == passes(workspace) == 0
    monkeypatch.setenv("OCRLAB_OFFLINE", "0")
    assert passes(workspace) == 6


def test_the_smoke_table_fits_a_terminal_and_the_stop_says_what_to_do(workspace, server, capsys):
    server.answer = lambda label, body: label + "很長的回答" * 100
    workspace.set({"run.approve_above": 3})
    with pytest.raises(UserError, match=r"(?s)paused.*Nothing is wrong.*ocrlab approve"):
        workspace.run_stages()
    rows = [line for line in capsys.readouterr().out.splitlines() if "很長" in line]
    assert len(rows) == 6 and all("…" in row and len(row.encode("big5")) <= 120 for row in rows)
