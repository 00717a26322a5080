"""The store's format, and its safety from git."""

import json
import shutil
from contextlib import closing
from sqlite3 import connect

import pytest
from click.testing import CliRunner
from support.jobs import in_turn
from support.server import Response
from support.workspace import WORDS

from ocrlab.cli import ocrlab
from ocrlab.errors import UserError
from ocrlab.workspace import raw_file, store_path


@pytest.mark.parametrize("made_earlier", [False, True])
def test_the_store_survives_git_clean(workspace, server, made_earlier):
    workspace.git("add", "--force", "data/words")
    workspace.run_stages(until="infer")
    if made_earlier:
        shutil.rmtree(".store/.git", ignore_errors=True)
        CliRunner().invoke(ocrlab, ["status"])
    workspace.commit()
    assert ".store" not in workspace.git("ls-files") + workspace.git("status", "--short")
    for options in ("-Xdf", "-xdf"):
        workspace.git("clean", options)
    assert not raw_file("words", "vlm").exists()
    workspace.run_stages(until="infer")
    assert len(server.asked) == len(WORDS)


def test_the_stored_names_stay_as_they_are(workspace, server):
    """A change here is a change of format, which needs a migration."""
    server.answer = in_turn(WORDS[0], Response(400, {"error": "refused"}))
    workspace.set({"run.approve_above": 0})
    with pytest.raises(UserError, match="approval"):
        workspace.run_stages(until="infer")
    for command in (["approve", "--yes"], ["retry"]):
        CliRunner().invoke(ocrlab, command)
    workspace.run_stages(until="infer")
    with closing(connect(store_path())) as db:
        records = {kind: json.loads(value) for kind, value in db.execute("SELECT kind, value FROM records")}
        stored = json.loads(db.execute("SELECT answer FROM answers").fetchone()[0])
    row = json.loads(raw_file("words", "vlm").read_text().splitlines()[1])

    answer = "text truncated flags error prompt_tokens output_tokens raw latency time setup"
    assert " ".join(stored) == answer
    assert " ".join(row) == f"image key {answer} attempts"
    assert " ".join(row["attempts"][0]) == f"{answer} withdrawn"
    assert " ".join(records["review"]) == (
        "benchmark model conditions workspace folder waiting approval said "
        "new_requests images rows left seconds changes warnings"
    )
    assert " ".join(records["review"]["approval"]) == "by at how"
    assert " ".join(records["progress"]) == "benchmark model state done total seconds_each copy_of experiment"
    assert " ".join(records["exported"][0]) == "digest server_version verified quantisation server parameters"
    assert " ".join(records["setup"]) == (
        "concurrency gpu_share context_length other_models ignored_options gpu driver kv_cache_type "
        "ocrlab lock_hash packages_hash node nodes unsent_options"
    )
    assert records["retries"] == 1
