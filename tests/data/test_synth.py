import json
from collections import Counter
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from PIL import Image
from rapidfuzz.distance import Hamming
from support.needs import REPO, needs_font

from ocrlab.cli.workspaces import synth_command as command
from ocrlab.data.synth.documents import word_documents


def people(wording):
    return [field["value"] for field in wording.fields if field["kind"] == "person"]


def synth(folder, seed):
    arguments = [folder, "--task", "names", "--count", "12", "--seed", str(seed)]
    assert CliRunner().invoke(command, arguments).exit_code == 0
    return {file.name: file.read_bytes() for file in Path(folder).rglob("*.*")}


def test_a_fifth_is_degraded_and_wear_meets_every_form_and_frequency():
    attributes = [attributes for _, attributes in word_documents(500, 0)]
    worn = [one for one in attributes if one["degradation"] != "none"]
    assert len(worn) == 100
    assert len(Counter((one["degradation"], one["form"], one["name_frequency"]) for one in worn)) == 18


def test_every_person_has_a_twin_one_character_away():
    documents = [wording for wording, _ in word_documents(60, 1)]
    names = {name for wording, _ in word_documents(120, 1) for name in people(wording)}
    for wording in documents:
        for name in people(wording):
            assert any(len(other) == len(name) and Hamming.distance(name, other) == 1 for other in names)


def test_the_demo_labels_are_the_generators():
    rows = map(json.loads, (REPO / "data/demo/names/labels.jsonl").read_text("utf-8").splitlines())
    assert [row["text"] for row in rows] == [wording.text for wording, _ in word_documents(24, 0)]


@needs_font
def test_a_seed_fixes_every_file_and_boxes_hold_their_fields():
    assert synth("a", 1) == synth("b", 1) != synth("c", 2)
    for row in map(json.loads, Path("a/labels.jsonl").read_text("utf-8").splitlines()):
        page = Image.open(Path("a", row["image"])).convert("L")
        for field in row["fields"] if row["degradation"] == "none" else []:
            assert row["text"].startswith(field["value"], field["start"])
            ink = np.asarray(page.crop(field["box"])) < 150
            assert ink[:, :12].any() and ink[:, -12:].any() and not ink[0].any() and not ink[-1].any()
