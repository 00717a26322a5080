"""The `python` backend."""

from pathlib import Path

import pytest

import ocrlab
from ocrlab.backends.base import Failure, Outage
from ocrlab.backends.python import PythonModel

ENGINE = """
import hashlib, os, time
from helper import PREFIX

def load():
    with open("loads.txt", "a") as log:
        log.write("x")

    def read(image, *, prompt, options):
        if image == b"hang":
            time.sleep(60)
        if image == b"crash":
            os._exit(7)
        if image == b"odd":
            return ["a list"]
        return f"{PREFIX} {prompt} {options.get('num_predict')} {hashlib.md5(image).hexdigest()}"

    return read
"""


@pytest.fixture
def engine(workspace):
    Path("engine.py").write_text(ENGINE)
    Path("helper.py").write_text("PREFIX = 'one'")
    return PythonModel(backend="python", function="engine:load")


def test_it_is_loaded_once_and_an_edit_of_its_code_is_noticed(workspace, engine):
    entry = {"backend": "python", "function": "engine:load", "recipe": {"text": {"prompt": "Read."}}}
    workspace.set({"models.mine": entry, "run.models": ["vlm", "mine"]})
    for _ in range(2):
        workspace.run_stages(until="score")
    assert Path("loads.txt").read_text() == "x"
    assert ocrlab.load()["words"]["mine"].rows[0]["raw"].startswith("one Read. 80 ")
    Path("helper.py").write_text("PREFIX = 'second'")
    with pytest.raises(ocrlab.UserError, match="out of date"):
        ocrlab.load()
    workspace.run_stages(until="score")
    assert ocrlab.load()["words"]["mine"].rows[0]["raw"].startswith("second ")


def test_a_hang_a_crash_or_an_odd_answer_costs_one_image(engine):
    with engine.load({"prompt": "p", "options": {}}, engine.identify(), timeout=1) as loaded:
        for image, cause in ((b"hang", "within 1 s"), (b"crash", "status 7"), (b"odd", "return a string")):
            with pytest.raises(Failure, match=cause):
                loaded.read(image)
        assert loaded.read_briefly(b"fine").text.startswith("one p 128 ")


def test_an_engine_that_cannot_load_is_an_outage(engine):
    Path("helper.py").write_text("import absent_package")
    with (
        engine.load({"prompt": None, "options": {}}, engine.identify(), timeout=5) as loaded,
        pytest.raises(Outage, match=r"absent_package.*helper.py, line 1"),
    ):
        loaded.read(b"fine")
    with pytest.raises(Outage, match="no module `engin`"):
        PythonModel(backend="python", function="engin:load").identify()


def test_the_identity_covers_named_weights_and_an_installed_package(engine):
    (weights := Path("weights/model.bin")).parent.mkdir()
    weights.write_text("1")
    model = engine.model_copy(update={"files": ["weights"]})
    before = model.identify()
    weights.write_text("22")
    assert model.identify() != before
    assert PythonModel(backend="python", function="jiwer:load").identify().server_version.startswith("jiwer ")


def test_what_an_engine_prints_stays_out_of_our_output(engine, capfd):
    Path("engine.py").write_text("def load():\n    print('Loading')\n    return lambda image, **asked: 'a'")
    with engine.load({"prompt": None, "options": {}}, engine.identify(), 60) as loaded:
        assert loaded.read(b"").text == "a"
    assert capfd.readouterr() == ("", "Loading\n")
