"""The defences in the pipeline and in `ocrlab guard`, against a scripted server."""

import csv
import json
import subprocess
from collections import defaultdict
from io import BytesIO
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image
from support.pdfs import encrypted

from ocrlab.cli.runs import guard_command as command
from ocrlab.errors import UserError
from ocrlab.params import read_yaml

# What is on each document, what the model reads at first, and what it reads on a disturbed copy.
CASES = [
    ("王建國", "王建國", "王建國"),
    ("陳小雨", "陳曉雨", "陳小雨"),
    ("趙敏", "趙慧", "趙慧"),  # one listed name for another, and steadily so
    ("劉淑芬", "劉淑芬", "劉淑華"),
    ("林新客", "林新客", "林新客"),  # not listed yet
]
PAGE = "合約\n甲方：{}\n金額：500元"


class ByShade(defaultdict):
    """Each document is one flat shade, which its crops and disturbed copies keep."""

    def get(self, data):
        image = Image.open(BytesIO(data))
        number = round(image.convert("L").getpixel((image.width // 2, image.height // 2)) / 40) - 1
        if 0 <= number < len(CASES):
            truth, first, again = CASES[number]
            if image.width < 100:
                return truth
            return PAGE.format(first if image.format == "PNG" else again)
        return None


@pytest.fixture
def guarded(workspace):
    (folder := Path("data/contracts")).mkdir()
    rows = []
    for number, (name, _, _) in enumerate(CASES):
        Image.new("L", (200, 100), 40 * (number + 1)).save(folder / f"{number}.png")
        fields = [{"name": "party_a", "kind": "person", "value": name}]
        rows.append(json.dumps({"image": f"{number}.png", "text": PAGE.format(name), "fields": fields}))
    (folder / "labels.jsonl").write_text("\n".join(rows))
    Path("template.yaml").write_text("party_a: {after: 甲方, box: [0.2, 0.3, 0.6, 0.7]}", "utf-8")
    Path("known.txt").write_text("王建國\n陳小雨\n趙敏\n趙慧\n劉淑芬\n", "utf-8")
    workspace.server.labels = ByShade()
    guards = {"template": "template.yaml", "known_names": "known.txt", "hybrid": "other", "stability": 2}
    entry = read_yaml(Path("params.yaml"))["benchmarks"]["demo_names"]
    entry |= {"source": {"path": str(folder / "labels.jsonl")}, "guards": guards}
    workspace.set({"benchmarks.contracts": entry, "run.benchmarks": ["contracts"]})
    return workspace


def grades():
    rows = json.loads(Path("data/guards/contracts.json").read_text())["vlm"]
    keys = ("wrong_let_through", "good_to_review", "extra_requests")
    return {row["defence"]: tuple(row[key] for key in keys) for row in rows}


def guard(*arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False).output


def test_extra_readings_are_post_processed_as_the_first_is(guarded):
    guarded.run_stages(until="guard")
    plain = grades()
    guarded.server.answer = lambda label, body: "".join(
        f"<text><loc_1><loc_2><loc_3><loc_4>{line}</text>" for line in label.splitlines()
    )
    recipe = {"names": {"prompt": "Convert this page to docling.", "postprocess": "clean"}}
    guarded.set({"benchmarks.contracts.postprocess": "none"})
    guarded.set({"models.vlm.recipe": recipe, "models.other.recipe": recipe})
    guarded.run_stages(until="guard")
    assert grades() == plain


def test_each_defence_is_graded_and_nothing_is_asked_twice(guarded):
    guarded.run_stages(until="guard")
    assert grades() == {
        "none": (2 / 5, 0, 0),
        "known_names": (1 / 5, 1 / 3, 0),
        "hybrid": (0, 0, 5),
        "stability": (1 / 5, 1 / 3, 10),
        "combined": (0, 2 / 3, 15),
    }
    assert len(guarded.server.take()) == 20
    guarded.set({"benchmarks.contracts.guards.stability": 3})
    guarded.run_stages(until="guard")
    assert len(guarded.server.take()) == 5


def test_extra_readings_wait_for_approval(guarded):
    guarded.set({"run.approve_above": 9})
    with pytest.raises(UserError, match="10 new requests need approval"):
        guarded.run_stages(until="guard")


def test_an_edited_list_is_a_changed_dependency(guarded):
    plan = Path("data/probe/contracts/guard.json")
    guarded.run_stages(until="probe")
    before = plan.read_text()
    Path("known.txt").write_text("林新客\n", "utf-8")
    guarded.run_stages(until="probe")
    assert plan.read_text() != before


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("template.yaml", "party_a: {after: 甲方, kind: prsn}", "would check nothing"),
        ("known.txt", "1\t王建國", "several columns"),
    ],
)
def test_a_list_that_would_check_nothing_stops_the_first_stage(guarded, file, content, message):
    Path(file).write_text(content, "utf-8")
    with pytest.raises(UserError, match=message):
        guarded.run_stages(until="probe")


def test_a_field_that_the_labels_call_a_person_must_be_one_in_the_template(guarded):
    Path("template.yaml").write_text("party_a: {after: 甲方, kind: prsn}\nparty_b: {after: 乙方}", "utf-8")
    with pytest.raises(UserError, match=r"party_a is a person in the labels.*'prsn'"):
        guarded.run_stages(until="guard")


def test_a_template_for_other_documents_grades_nothing(guarded, capsys):
    Path("template.yaml").write_text("buyer: {after: 買受人}", "utf-8")
    guarded.run_stages(until="guard")
    assert json.loads(Path("data/guards/contracts.json").read_text()) == {}
    assert "no answer has a field of guards.template" in capsys.readouterr().err


def test_the_queue_needs_no_labels_and_changes_no_name(guarded):
    Path("data/contracts/labels.jsonl").unlink()
    assert "4 fields to review, on 4 of 5 documents" in guard("data/contracts")
    assert Path("data/review.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    header, *rows = csv.reader(Path("data/review.csv").read_text("utf-8-sig").splitlines())
    assert header == ["image", "field", "value", "reason", "suggestion"]
    assert ["1.png", "party_a", "陳曉雨", "close to a listed name", "陳小雨"] in rows
    assert ["2.png", "party_a", "趙慧", "the second reader read it otherwise", "趙敏"] in rows
    assert ["3.png", "party_a", "劉淑芬", "changed in 2 of 2 more readings", "劉淑華"] in rows
    assert ["4.png", "party_a", "林新客", "close to no listed name: it may be invented", ""] in rows
    with pytest.raises(UserError, match=r"review\.csv exists"):
        guard("data/contracts")


def test_the_queue_stays_out_of_git(guarded):
    guard("data/contracts/1.png")
    assert Path("data/review.csv").exists()
    assert "review" not in subprocess.check_output(["git", "status", "--short", "-uall"], text=True)


def test_a_model_cannot_vouch_for_its_own_page(guarded):
    Path("template.yaml").write_text("party_a: {after: 甲方}", "utf-8")
    guarded.set({"benchmarks.contracts.guards.hybrid": "vlm"})
    assert "it is its own second reader" in guard("data/contracts/1.png")
    assert 'party_a,陳曉雨,"not checked' in Path("data/review.csv").read_text("utf-8")


def shaded(number):
    return Image.new("L", (200, 100), 40 * (number + 1))


@pytest.fixture
def two_pages(guarded):
    """The name is on the second page of a PDF, and the first is blank."""
    shaded(5).save("data/contracts/a.pdf", save_all=True, append_images=[shaded(1)])
    guarded.server.answer = lambda label, body: label or "封面"
    Path("template.yaml").write_text("party_a: {after: 甲方, box: [0.2, 0.3, 0.6, 0.7], page: 2}", "utf-8")
    guarded.set({"benchmarks.contracts.pdf_side": 200})
    return guarded


def test_each_defence_reads_a_document_of_several_pages(two_pages):
    fields = [{"name": "party_a", "kind": "person", "value": "陳小雨"}]
    row = {"image": "a.pdf", "text": PAGE.format("陳小雨"), "fields": fields}
    Path("data/contracts/labels.jsonl").write_text(json.dumps(row))
    two_pages.run_stages(until="guard")
    assert (grades()["none"][0], grades()["hybrid"], grades()["stability"]) == (1, (0, None, 1), (0, None, 4))


def test_a_bad_file_goes_to_review_and_stops_nothing(two_pages):
    Path("data/contracts/locked.pdf").write_bytes(encrypted())
    Path("data/contracts/empty.png").touch()
    guard(*(f"data/contracts/{name}" for name in ("locked.pdf", "a.pdf", "empty.png", "0.png")))
    queue = Path("data/review.csv").read_text("utf-8")
    assert "locked.pdf,,,could not be opened: the PDF is encrypted" in queue
    assert "empty.png,,,could not be opened: the image is empty" in queue
    assert "a.pdf,party_a,陳曉雨,the second reader read it otherwise,陳小雨" in queue
    assert "a.pdf,party_a,陳曉雨,changed in 2 of 2 more readings,陳小雨" in queue
    assert "0.png,party_a,王建國,the second reader could not read it" in queue  # it has no second page
    assert "on 1 of 1 documents" in guard("data/contracts/locked.pdf", "--force")


def test_a_vendors_answers_are_guarded_but_not_read_again(guarded):
    Path("vendor.jsonl").write_text(json.dumps({"image": "1.png", "text": PAGE.format("陳曉雨")}))
    guarded.set({"models.vendor": {"backend": "files", "path": "vendor.jsonl"}})
    assert "`stability` is left out" in guard("data/contracts", "--model", "vendor")
    assert "1.png,party_a,陳曉雨,close to a listed name,陳小雨" in Path("data/review.csv").read_text("utf-8")


def test_a_vendors_table_of_fields_is_guarded(guarded):
    Path("vendor.csv").write_text("檔案,party_a,party_b\n1.png,陳曉雨,\n", "utf-8")
    guarded.set({"models.vendor": {"backend": "files", "path": "vendor.csv"}})
    guard("data/contracts", "--model", "vendor")
    assert "1.png,party_a,陳曉雨,close to a listed name,陳小雨" in Path("data/review.csv").read_text("utf-8")


def test_a_schema_is_sent_and_its_answer_is_scored_and_guarded(guarded):
    schema = {"type": "object", "properties": {"party_a": {"type": "string"}}, "required": ["party_a"]}
    guarded.set({"benchmarks.contracts.json_schema": schema, "benchmarks.contracts.guards.stability": 0})
    as_json = {PAGE.format(first): json.dumps({"party_a": first}) for _, first, _ in CASES}
    guarded.server.answer = lambda label, body: (
        as_json.get(label, "{}") if body.get("format") else label or ""
    )
    guarded.run_stages(until="guard")
    assert guarded.server.take()[0]["format"] == schema
    assert (grades()["none"], grades()["hybrid"]) == ((2 / 5, 0, 0), (0, 0, 5))


def test_a_formula_in_an_answer_stays_text(guarded):
    guarded.server.answer = lambda label, body: '{"party_a": "=1+1"}'
    guard("data/contracts/0.png")
    assert ",'=1+1," in Path("data/review.csv").read_text("utf-8-sig")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hybrid": "ppocrr"}, "did you mean 'ppocr'"),
        ({"known_names": "none.txt"}, "guards.known_names: there is no file"),
        ({"template": None}, "need a `template`"),
        ({"stabilty": 1}, "did you mean 'stability'"),
    ],
)
def test_mistakes_stop_the_first_stage(guarded, change, message):
    guarded.set({f"benchmarks.contracts.guards.{key}": value for key, value in change.items()})
    with pytest.raises(UserError, match=message):
        guarded.run_stages(until="probe")


def test_labels_with_values_only_grade_the_defences_alike(guarded):
    rows = map(json.loads, (labels := Path("data/contracts/labels.jsonl")).read_text().splitlines())
    labels.write_text("\n".join(json.dumps(row | {"text": ""}) for row in rows))
    guarded.set({"benchmarks.contracts.guards.stability": 0})
    guarded.run_stages(until="guard")
    assert (grades()["none"], grades()["known_names"]) == ((2 / 5, 0, 0), (1 / 5, 1 / 3, 0))
