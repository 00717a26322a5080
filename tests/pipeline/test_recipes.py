"""A model's own recipe."""

from base64 import b64decode
from io import BytesIO
from pathlib import Path

import pytest
from analysis.made import call, call_json
from PIL import Image

import ocrlab
from ocrlab.analysis.ablation.plan import Plan, configure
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


def test_the_shared_protocol_is_never_the_odd_one(workspace, server):
    server.answer = lambda label, body: f"文字：{label}" if "system" in body else label.replace("藥", "樂")
    list_native(workspace, {"text": RECIPE})
    second = {"backend": "ollama", "tag": "other", "recipe": {"text": RECIPE}}
    workspace.set({"models.second": second, "run.models": ["vlm", "native", "second"]})
    workspace.run_stages(until="score")
    shown = call("leaderboard").stdout
    assert "native, second: Has its own recipe" in shown and "other conditions" not in shown

    # The ranking in use has each model under its own profile.
    table = call_json("sensitivity")["words"]
    reversals = {(it["postprocess"], it["scorer"]): it["reversals"] for it in table["settings"]}
    assert ["vlm", "native"] in reversals["none", "strict"] and not reversals["aligned", "strict"]


@pytest.mark.parametrize("setting", [{"prompt": "Read."}, {"postprocess": "raw"}, {"options.top_p": 0.5}])
def test_an_ablation_of_what_the_recipe_replaces_is_refused(workspace, setting):
    list_native(workspace, {"text": RECIPE})
    plan = Plan(variants={"one": setting})
    assert len(configure(Path("plan.yaml"), plan, {"run.models": ["vlm", "native"]})[1].factors) == 1
    with pytest.raises(ocrlab.UserError, match="recipe"):
        configure(Path("plan.yaml"), plan, {"run.models": ["native"]})


@pytest.mark.parametrize("setting", [{"prompt": "Read."}, {"options.top_k": None}])
def test_an_ablation_can_vary_a_recipe(workspace, setting):
    list_native(workspace, {"text": RECIPE})
    plan = Plan(variants={"one": {f"models.native.recipe.text.{key}": it for key, it in setting.items()}})
    assert configure(Path("plan.yaml"), plan, {"run.models": ["native"]})[1].factors == ["model.recipe"]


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


def test_the_entries_that_users_copy_convert_formats(workspace):
    entries = load_params().benchmarks
    assert {it.postprocess for name, it in entries.items() if name.startswith("demo_")} == {"clean", "page"}


def test_a_run_that_only_git_holds_is_marked_too(workspace):
    list_native(workspace, {"text": RECIPE})
    workspace.run_stages()
    workspace.commit()
    (ranking,) = call_json("leaderboard", "HEAD")["rankings"]
    marked = {it["model"]: "own recipe" in str(it["notices"]) for it in ranking["entries"] if not it["cost"]}
    assert marked == {"native": True, "vlm": False}


def test_a_recipe_takes_a_list_of_steps_as_a_benchmark_does(workspace):
    list_native(workspace, {"text": {"postprocess": ["clean", "steps:own"]}})
    assert load_params().entry("words", "native").postprocess == "clean,steps:own"
