"""The report's verdict, and its list of wrong and unsure fields."""

import json
import subprocess
from base64 import b64decode
from datetime import date
from io import BytesIO
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner
from PIL import Image
from support.pdfs import tiff

from ocrlab.cli.analyse import check_command
from ocrlab.report.html import INDEX


def page():
    return BeautifulSoup(INDEX.read_text("utf-8"), "html.parser")


def commit():
    subprocess.run(["git", "add", "-A"], check=True)
    subprocess.run(["git", "commit", "-qm", "Run"], check=True)
    return subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()


@pytest.mark.parametrize(("limit", "word"), [("10%", "Pass"), ("70%", "Too few samples"), ("99%", "Fail")])
def test_the_report_opens_with_the_verdict_of_check(two_models, limit, word):
    two_models.set({"benchmarks.words.thresholds": {"em": limit}})
    two_models.run_stages()
    sheet = page().select_one("main section").select_one(".sheet")
    assert sheet.select_one(".outcome").text == f"{word} vlm"
    checked = CliRunner().invoke(check_command, ["--model", "vlm"]).output
    assert f"Verdict: {word.lower()}" in checked and "43.65 to 96.99" in checked
    assert "43.65% – 96.99%" in sheet.text and str(date.today().year) in sheet.text


def test_the_verdict_names_its_commit_and_whether_the_workspace_has_left_it(two_models):
    probe = Path("data/probe/report.json")
    assert not page().select(".sheet")
    before = probe.read_text()
    two_models.set({"benchmarks.words.thresholds": {"em": "10%"}})
    two_models.run_stages()
    assert "uncommitted" in page().select_one(".sheet").text
    assert (limited := probe.read_text()) != before
    head = commit()
    two_models.run_stages()
    assert head in (text := page().select_one(".sheet").text) and "uncommitted" not in text
    assert probe.read_text() == limited


def test_a_limit_that_cannot_be_judged_gives_no_verdict(two_models):
    two_models.set({"benchmarks.words.thresholds": {"em": "10%", "cer": 2}})
    two_models.run_stages()
    assert not page().select(".sheet") and "2 is ambiguous" in page().select_one(".acceptance").text


@pytest.fixture
def boxed(documents):
    """The name that is misread lies in a black box."""
    image = Image.new("RGB", (200, 300), "white")
    image.paste("black", (40, 100, 160, 140))
    image.save("data/documents/0.png")
    rows = json.loads((labels := Path("data/documents/names.json")).read_text())
    rows[0]["fields"][0]["box"] = [40, 100, 160, 140]
    labels.write_text(json.dumps(rows))
    documents.set({"benchmarks.names.thresholds": {"nrr": "1%"}, "run.benchmarks": ["pages", "names"]})
    return documents


def test_a_wrong_field_stands_beside_its_crop(boxed):
    boxed.run_stages()
    assert page().select_one("article")["id"] == "names"
    (row,) = page().select(".doubted tbody tr")
    assert [cell.text for cell in row.select("td")[2:4]] == ["王建國", "王建華"]
    crop = Image.open(BytesIO(b64decode(row.img["src"].partition(",")[2]))).convert("L")
    assert crop.size == (140, 60) and crop.getpixel((70, 30)) < 20 and crop.getpixel((2, 2)) > 235


def test_a_box_on_one_of_several_pages_is_cropped_from_the_page_that_the_label_names(boxed):
    folder = Path("data/documents")
    (folder / "0.tif").write_bytes(tiff(Image.new("RGB", (200, 300), "white"), Image.open(folder / "0.png")))
    for name in ("names.json", "answers.json"):
        text = (folder / name).read_text().replace("0.png", "0.tif")
        (folder / name).write_text(text.replace('"box"', '"page": 2, "box"'))
    boxed.run_stages()
    source = page().select_one(".doubted tbody img")["src"]
    assert Image.open(BytesIO(b64decode(source.partition(",")[2]))).convert("L").getpixel((70, 30)) < 20


def test_a_summary_has_the_verdict_and_no_field(boxed):
    boxed.set({"report.summary_only": True, "report.language": "zh-TW"})
    boxed.run_stages()
    assert page().select_one(".outcome").text == "未通過 vendor"
    text = INDEX.read_text("utf-8")
    assert [
        word for word in ("王建", "收件人", "0.png", "data/documents", "data:image") if word in text
    ] == []


def test_values_only_labels_give_a_verdict_that_a_person_can_decide(documents):
    fields = [{"name": "to", "kind": "person", "value": "王建國"}]
    rows = [{"image": f"{number}.png", "text": "", "fields": fields} for number in range(3)]
    Path("data/documents/names.json").write_text(json.dumps(rows))
    answers = ["收件人：王建國", "收件人：王建國", "茲寄王建國等人"]
    Path("data/documents/answers.json").write_text(
        json.dumps([{"image": f"{number}.png", "text": text} for number, text in enumerate(answers)])
    )
    documents.set({"benchmarks.names.thresholds": {"nrr": "70%"}, "run.benchmarks": ["names"]})
    documents.run_stages()
    sheet = page().select_one(".sheet")
    assert sheet.select_one(".outcome strong").text == "Undecided"
    assert "unsure fields: 1" in sheet.text and "two that were swapped would go unseen" in sheet.text
    assert "Verdict: undecided" in CliRunner().invoke(check_command).output

    (key,) = page().select(".doubted td code")
    Path("overrules.txt").write_text(f"{key.text} right\n")
    documents.run_stages()
    assert page().select_one(".outcome strong").text == "Pass" and not page().select(".doubted")
