"""A model's own recipe."""

from base64 import b64decode
from io import BytesIO

import pytest
from analysis.made import call
from PIL import Image

import ocrlab
from ocrlab.data.images import shrink
from ocrlab.params import load_params

RECIPE = {
    "prompt": "OCR:",
    "system": "Be brief.",
    "options": {"temperature": 0.1, "top_p": None},
    "postprocess": "aligned",
}


def list_native(workspace, recipe):
    entry = {"backend": "ollama", "tag": "vlm", "recipe": recipe}
    workspace.set({"models.native": entry, "run.models": ["vlm", "native"]})


def test_one_model_stands_twice_shared_and_native(workspace, server):
    server.answer = lambda label, body: f"文字：{label}"
    workspace.run_stages()
    shared = server.take()[0]
    list_native(workspace, {"text": RECIPE})
    workspace.run_stages()
    assert len(asked := server.take()) == 6
    assert (asked[0]["prompt"], asked[0]["system"]) == ("OCR:", "Be brief.")
    assert asked[0]["options"] | {"top_p": 0.95} == shared["options"] | {"temperature": 0.1}
    assert "top_p" not in asked[0]["options"]
    assert [it.metrics["em"] for it in ocrlab.load()["words"].values()] == [0, 1]
    for page in (call("leaderboard").stdout, (workspace.root / "data/report/index.html").read_text()):
        assert "own recipe" in page

    list_native(workspace, {"text": RECIPE | {"postprocess": "none"}})
    with pytest.raises(ocrlab.UserError, match="postprocess changed"):
        ocrlab.load()
    workspace.run_stages()
    assert not server.take() and ocrlab.load()["words"]["native"].metrics["em"] == 0


def test_a_recipe_for_another_task_changes_nothing(workspace, server):
    list_native(workspace, {"pages": RECIPE})
    workspace.run_stages(until="score")
    shared, native = ocrlab.load()["words"].values()
    assert len(server.asked) == 6 and shared.signature == native.signature


def test_max_side_shrinks_what_is_sent(workspace, server):
    list_native(workspace, {"text": {"max_side": 48}})
    server.labels |= {shrink(image, 48): label for image, label in server.labels.items()}
    workspace.run_stages(until="score")
    sizes = {Image.open(BytesIO(b64decode(body["images"][0]))).size for body in server.asked}
    assert sizes >= {(64, 32), (48, 32)}
    assert ocrlab.load()["words"]["native"].manifest.conditions["max_side"] == 48


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"backend": "rapidocr", "recipe": {"text": {"prompt": "OCR:"}}}, "takes no `prompt`"),
        ({"backend": "rapidocr", "recipe": {"page": {}}}, "did you mean 'pages'"),
        ({"backend": "rapidocr", "recipe": {"text": {"postprocess": "alined"}}}, "'aligned'"),
    ],
)
def test_a_recipe_that_would_be_dropped_is_refused(workspace, entry, cause):
    workspace.set({"models.vlm": entry})
    with pytest.raises(ocrlab.UserError, match=cause):
        load_params()
