"""Programs: how they are run and ended, and what their identity covers."""

import sys
import time
import venv
from contextlib import suppress
from pathlib import Path
from threading import Thread

import psutil
import pytest
from support.jobs import make_job, texts

from ocrlab._util.hashing import hash_file, hash_json
from ocrlab.backends import command as backend
from ocrlab.backends.base import Failure, Outage
from ocrlab.backends.command import CommandModel
from ocrlab.errors import UserError
from ocrlab.inference.runner import complete
from ocrlab.inference.store import open_store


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
    assert [answer.error for answer in answers] == [None, "`sh` ended with status 3: unreadable", None]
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


def model_of(*command, **more):
    return CommandModel(backend="command", command=list(command), **{"version_command": ["echo", "1"]} | more)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def assert_child_ends():
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int(Path("child").read_text()))
        for _ in range(500):
            if child.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.01)
        child.kill()
        pytest.fail("the child is still running")


CHILD = "sleep 60 & echo $! > new; mv new child; "


@pytest.mark.parametrize(
    ("script", "timeout", "message"),
    [
        ("head -c 40000000 /dev/zero; wait", 20, "limit of 32 MiB"),
        ("head -c 40000000 /dev/zero >&2; wait", 20, "limit of 32 MiB"),
        ("while echo x; do sleep 0.05; done", 1, "within 1 s"),
        ("exit 0", 1, "within 1 s"),
    ],
)
def test_a_program_without_end_is_ended_with_its_children(script, timeout, message):
    with (
        model_of("sh", "-c", CHILD + script).load({}, None, timeout) as loaded,
        pytest.raises(Failure, match=message),
    ):
        loaded.read(b"image")
    assert_child_ends()


def test_a_stopped_run_leaves_no_program_behind():
    def read():
        with suppress(Failure):
            loaded.read(b"image")

    with model_of("sh", "-c", CHILD + "wait").load({}, None, 60) as loaded:
        Thread(target=read, daemon=True).start()
        while not Path("child").exists():
            time.sleep(0.01)
    assert_child_ends()


def test_the_version_command_has_the_size_limit():
    with pytest.raises(Outage, match=r"version is unknown.*32 MiB"):
        model_of("cat", version_command=["head", "-c", "40000000", "/dev/zero"]).identify()


PROJECT = {
    "ocr.py": "import json, helper as h\nif h:\n    from engine import (  # (late)\n        core,\n    )",
    "helper.py": "import importlib\nimportlib.import_module('plugin')",
    "plugin.py": "import helper",
    "engine/__init__.py": "",
    "engine/__main__.py": "from .core import read",
    "engine/core.py": "from . import tables",
    "engine/tables.py": "",
    "tools/run.py": "import sys\nsys.path.insert(0, 'lib')\nimport vendored",
    "tools/run.sh": '#!/bin/sh\npython3 "$(dirname "$0")/run.py" >> calls.log',
    "lib/vendored.py": "",
    "config.yaml": "",
    "weights/part/a.bin": "",
    "unused.py": "",
    "calls.log": "",
}
COVERED = [
    (["python3", "ocr.py"], ["helper.py", "plugin.py", "engine/__init__.py", "engine/tables.py"]),
    (["python3", "-m", "engine"], ["engine/__main__.py", "engine/tables.py"]),
    (["python3", "-mhelper"], ["helper.py", "plugin.py"]),
    (["python3", "-c", "import sys; import helper"], ["plugin.py"]),
    (["env", "PYTHONPATH=lib", "python3", "-m", "vendored"], ["lib/vendored.py"]),
    (["sh", "-c", "python3 ocr.py {image}"], ["ocr.py", "plugin.py"]),
    (["sh", "tools/run.sh"], ["tools/run.py", "lib/vendored.py"]),
    (["cat", "--config=config.yaml"], ["config.yaml"]),
    (["cat", "--models", "weights"], ["weights/part/a.bin", "weights/new.bin"]),
    (["cat", "-v", "./weights:/models"], ["weights/part/a.bin"]),
]


@pytest.mark.parametrize(("command", "covered"), COVERED)
def test_the_identity_covers_the_users_code_and_files(command, covered):
    write(PROJECT)
    model = model_of(*command)
    digest = model.identify().digest
    write(dict.fromkeys(["unused.py", "calls.log", "weights/__pycache__/a.pyc", "weights/.DS_Store"], "new"))
    assert model.identify().digest == digest
    for name in covered:
        write({name: PROJECT.get(name, "") + "\n# edited"})
        before, digest = digest, model.identify().digest
        assert digest != before, name
        assert any(Path(name).resolve().is_relative_to(path) for path in model.inputs())


@pytest.mark.parametrize("command", [*(command for command, _ in COVERED), ["cat", "."]])
def test_a_clone_and_an_experiments_copy_have_the_same_identity(command, tmp_path, monkeypatch):
    def digest_in(folder, files):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        write(files)
        return model_of(*command).identify().digest

    digest = digest_in("one", PROJECT)
    assert digest_in("clone", PROJECT) == digest
    monkeypatch.setenv("DVC_ROOT", str(tmp_path / "one"))
    assert digest_in("one/.copy", {"ocr.py": PROJECT["ocr.py"]}) == digest


def test_an_editable_package_of_the_commands_own_python_is_covered():
    venv.create("env")
    write(
        {
            "src/mine.py": "",
            next(Path("env").glob("lib/*/site-packages")) / "a.pth": str(Path("src").resolve()),
        }
    )
    model = model_of("env/bin/python", "-m", "mine")
    before = model.identify()
    write({"src/mine.py": "edited = True"})
    assert model.identify() != before


@pytest.mark.parametrize(
    ("command", "files"),
    [
        (["cat", "{image}", "-", "--psm=7", "", "x" * 5000], []),
        ([sys.executable, "-m", "json.tool"], []),
        ([sys.executable, "lone.py", "config.yaml"], ["lone.py", "config.yaml"]),
    ],
)
def test_a_command_with_no_further_files_keeps_the_released_identity(command, files):
    write(PROJECT | {"lone.py": "import json, PIL.Image, ocrlab.errors  # import helper"})
    released = hash_json([command, None, hash_json([hash_file(Path(file)) for file in files])])
    assert model_of(*command).identify().digest == released


def test_a_command_that_names_the_workspace_is_not_asked_again_for_our_outputs(workspace):
    entry = {"backend": "command", "command": ["sh", "-c", "echo >> calls; cksum", "."], "ignore": ["calls"]}
    workspace.set({"models.mine": entry, "run.models": ["mine"]})
    workspace.run_stages()
    calls = Path("calls").read_text()
    workspace.set({"benchmarks.words.postprocess": "none"})
    workspace.run_stages()
    assert Path("calls").read_text() == calls


def test_a_huge_folder_is_refused_until_it_is_ignored(monkeypatch):
    monkeypatch.setattr(backend, "MAX_FOLDER_FILES", 2)
    write(PROJECT)
    with pytest.raises(UserError, match=r"more than 2 files.*`ignore`"):
        model_of("cat", "engine").identify()
    assert model_of("cat", "engine", ignore=["engine"]).inputs() == []


@pytest.mark.parametrize(
    ("line", "covered"),
    [
        ("cat --config=ocr.toml {image} >> calls 2>log", ["ocr.toml"]),
        ("cat 'my settings';cat ocr.toml|cksum > calls; echo it's", ["ocr.toml", "my settings"]),
        ("cd engine && python3 run.py {image}", ["engine/run.py", "engine/part.py"]),
    ],
)
def test_the_identity_covers_what_a_shells_line_reads_but_not_what_it_writes(line, covered):
    names = ["ocr.toml", "my settings", "calls", "log", "engine/run.py", "engine/part.py"]
    write(dict.fromkeys(names, "import part"))
    model, noticed = model_of("sh", "-c", line), []
    for name in names:
        before = model.identify()
        write({name: "import part  # edited"})
        if model.identify() != before:
            noticed.append(name)
    assert noticed == covered
