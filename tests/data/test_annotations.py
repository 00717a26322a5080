import json
from pathlib import Path

import pytest

from ocrlab.data.formats.annotations import plain_text
from ocrlab.data.labels import read_labels
from ocrlab.data.predictions import read_predictions
from ocrlab.errors import UserError
from ocrlab.records import Sample

TEXT = "Pier 9, east\n渡船頭"
BOX = [[1, 2], [80, 2], [80, 20], [1, 20]]
LINES = TEXT.split("\n")
PAGE = """<?xml version="1.0"?><PcGts xmlns="urn:page"><Page><ReadingOrder><OrderedGroup>
<RegionRefIndexed index="1" regionRef="a"/><RegionRefIndexed index="0" regionRef="b"/>
</OrderedGroup></ReadingOrder>
<TextRegion id="a"><TextEquiv><Unicode>渡船頭</Unicode></TextEquiv></TextRegion>
<TextRegion id="b"><TextLine><Word><TextEquiv><Unicode>Pier</Unicode></TextEquiv></Word>
<TextEquiv index="2"><Unicode>Peer</Unicode></TextEquiv>
<TextEquiv index="1"><Unicode>Pier 9, east</Unicode></TextEquiv></TextLine>
<TextEquiv><Unicode>Pier 9, east</Unicode></TextEquiv></TextRegion></Page></PcGts>"""
ALTO = """<alto xmlns="urn:alto"><TextLine><String CONTENT="Pier"/><SP/><String CONTENT="9,"/><SP/>
<String CONTENT="east"/></TextLine><TextLine><String CONTENT="渡船頭"/></TextLine></alto>"""
HOCR = """<!DOCTYPE html PUBLIC "x" "x.dtd"><html><head><title>scan</title></head><div class='ocr_page'>
<span class='ocr_header'><span class='ocrx_word'>Pier</span><span class='ocrx_word'><b>9,</b></span>
<span class='ocrx_word'>east</span></span><span class='ocr_line'>渡船頭</span></div></html>"""
ANNOTATIONS = [
    ("gt_a.txt", "1,2,80,2,80,20,1,20,Pier 9, east\n1,2,80,2,80,20,1,20,###\n1,2,80,2,80,20,1,20,渡船頭"),
    ("a.txt", "".join(f"1,2,80,2,80,20,1,20,Latin,{line}\n" for line in LINES)),
    ("a.txt", "".join(f'1 2 80 20 "{line}"\n' for line in LINES)),
    ("a.txt", json.dumps([{"transcription": line, "points": BOX} for line in [*LINES, "###"]])),
    ("a.txt", repr([[[BOX, (line, 0.98)] for line in LINES]])),
    ("a.txt", "[" + ", ".join(f"({BOX}, {line!r}, np.float64(0.9))" for line in LINES) + "]"),
    ("a_res.json", json.dumps({"rec_texts": LINES, "rec_polys": [BOX, BOX]})),
    ("a.json", json.dumps({"form": [{"text": line, "box": [1, 2, 80, 20]} for line in LINES]})),
    ("page/a.xml", PAGE),
    ("a.xml", ALTO),
    ("a.hocr", HOCR),
]


def save(name, content):
    (path := Path("set", name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8")
    return path


@pytest.mark.parametrize(("name", "content"), ANNOTATIONS, ids=range(len(ANNOTATIONS)))
def test_an_annotation_gives_its_text_as_a_label_and_as_an_answer(name, content):
    save(name, content)
    assert [(it.id, it.text) for it in read_labels(Path("set"))] == [("a", TEXT)]
    save("a.png", "")
    assert read_labels(Path("set")) == (samples := [Sample("a.png", TEXT)])
    assert read_predictions(Path("set"), samples).answers == [TEXT]
    table = save("table.jsonl", json.dumps({"image": "a.png", "text": content}))
    assert read_labels(table) == samples
    assert read_predictions(table, samples).answers == [TEXT]


@pytest.mark.parametrize(
    "text",
    [
        "1,234,567,890,123元",
        "3,8,15,22,27,31,40,45,49",
        "[1] Smith (2001)",
        "(02) 2345-6789",
        "<table><tr><td>1</td></tr></table>",
        '{"buyer": "王建國", "box": "12"}',
        "[1, 2, 3, 4]",
        "[" * 5000 + "1]",
    ],
    ids=range(8),
)
def test_a_text_that_only_looks_like_an_annotation_stays(text):
    assert plain_text(text) == plain_text(text, is_answer=True) == text


def test_a_models_own_page_format_is_left_to_post_processing():
    answer = json.dumps([{"bbox": [1, 2, 80, 20], "category": "Title", "text": "甲"}])
    assert plain_text(answer, is_answer=True) == answer


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("gt.txt", 'a.png, "say \\"hi\\", Al"\n'),
        ("gt.csv", 'image,text\na.png, "say ""hi"", Al"\n'),
        (
            "l.json",
            json.dumps({"data_list": [{"img_path": "a.png", "instances": [{"text": 'say "hi", Al'}]}]}),
        ),
    ],
)
def test_word_files(name, content):
    assert read_labels(save(name, content)) == [Sample("a.png", 'say "hi", Al')]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xml", '<!DOCTYPE alto [<!ENTITY x SYSTEM "secret.txt">]><alto>&x;</alto>', "declares entities"),
        ("a.xml", "<alto><TextLine>", "not valid XML"),
        ("a.xml", "<annotation><object><bndbox></bndbox></object></annotation>", "Pascal VOC"),
        ("a.xml", "<page>甲</page>", "not PAGE-XML"),
        ("l.json", '{"images": [], "annotations": []}', "COCO"),
        ("l.tsv", 'a.png\t{"gt_parse": {"total": "5"}}', "Donut"),
        ("l.tsv", 'a.png\t{"lines": [{"bbox": [1, 2, 3, 4], "chars": "甲"}]}', "coordinates"),
        ("l.tsv", 'a.png\t"甲"\nb.png\t"乙"\n', "quotes"),
        ("l.tsv", "a.png\t甲\t0.97\n", "more than two columns"),
        ("l.txt", "a.png 甲\n", "a space"),
        ("l.csv", "image,label,words\na.png,header,甲\n", "--text-column"),
    ],
)
def test_what_is_not_read_is_refused_by_name(name, content, cause):
    with pytest.raises(UserError, match=cause):
        read_labels(save(name, content))
