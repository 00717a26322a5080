"""Label files as people and spreadsheets save them: the clean file's samples, or the cause."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ocrlab.data.formats import json_files
from ocrlab.data.labels import MAX_LABEL_LENGTH, read_labels
from ocrlab.errors import UserError
from ocrlab.records import Sample
from ocrlab.tasks.names import LABELS

CLEAN = [("img/a.jpg", "台 北"), ("b.jpg", "007")]


def save(name, content, encoding="utf-8"):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(encoding))
    return path


def pairs(path, *arguments, **options):
    return [(sample.id, sample.text) for sample in read_labels(Path(path), *arguments, **options)]


def refusal(path, *arguments):
    with pytest.raises(UserError) as raised:
        read_labels(Path(path), *arguments, label_format=LABELS)
    return str(raised.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("l.tsv", "img/a.jpg\t台 北\nb.jpg\t007"),
        ("l.TSV", "\ufeffimg/a.jpg\t台 北\r\n\r\n  \r\n\ufeffb.jpg\t007\r\n\t\r\n"),
        ("l.txt", "img\\a.jpg\t台 北\t\r./b.jpg \t007\t\r"),
        ("l.tsv", "Title\t\n\nText\tImage \n台 北\timg/a.jpg\n007\tb.jpg\n"),
        ("l.tsv", '"img/a.jpg"\t"台 北"\n"b.jpg"\t"007"\n'),
        ("l.csv", "image,text\nimg/a.jpg,台 北\nb.jpg,007\n"),
        ("l.CSV", "\ufeffsep=;\r\nImage;Text;\r\nimg\\a.jpg;台 北;\r\n;;\r\nb.jpg;007;\r\n"),
        ("l.csv", 'Labels, March\n\n"text","file_name"\n"台 北","img/a.jpg"\n"007","b.jpg"\n'),
        ("l.csv", 'image, text\nimg/a.jpg, "台 北"\nb.jpg, 007\n'),
        ("l.csv", "image\ttext\nimg/a.jpg\t台 北\nimage\ttext\nb.jpg\t007\n"),
        ("l.csv", ",image,text\n0,img/a.jpg,台 北\n1,b.jpg,007\n"),
        ("l.jsonl", '\ufeff{"image":"img/a.jpg","text":"台 北"}\r\n \r\n{"Text":"007","Image":"b.jpg"}'),
        ("l.jsonl", '[{"image":"img/a.jpg","text":"台 北"},{"image":"b.jpg","text":"007"}]'),
        ("l.json", '{"image":"img/a.jpg","text":"台 北"}\n{"image":"b.jpg","text":"007"}\n'),
        (
            "l.json",
            '\ufeff [\n{"image":"img/a.jpg","text_gt":"台 北"},\n{"image":"b.jpg","text":"007"},\n]\n',
        ),
        ("l.json", '{\n"img/a.jpg": "台 北",\n"b.jpg": "007"\n}'),
    ],
)
def test_a_file_as_it_is_really_saved_gives_the_clean_samples(name, content):
    assert read_labels(save(name, content)) == [Sample(*pair) for pair in CLEAN]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("l.tsv", "a.jpg\t甲\nb.jpg 高雄\n", "l.tsv: line 2: no tab"),
        ("l.tsv", "檔名\t文字\na.jpg\t甲\nb.jpg\t乙\n", "line 1: '檔名' is no file name"),
        ("l.tsv", "a.jpg\t甲\t0.98\nb.jpg\t乙\t0.91\n", "more than two columns, and no header"),
        ("l.tsv", 'a.jpg\t"1,000"\nb.jpg\t乙\n', "line 1: the quotes in"),
        ("l.tsv", "a.jpg\t甲\nimage\ttext\nb.jpg\t乙\n", "line 1: a row above the header"),
        ("l.tsv", "甲\ta.jpg\n乙\tb.jpg\n", "the image must come before the text"),
        ("l.tsv", "\n", "holds no samples"),
        ("l.csv", "a.jpg,甲\n", "no header"),
        ("l.csv", "\n檔名,正解\na.jpg,甲\n", "line 2: the header: it needs the columns"),
        ("l.json", '{"image": {"0": "a.jpg"}, "text": {"0": "甲"}}', "not a path"),
        ("l.zip", "PK", "an archive. Unpack it"),
        ("l.csv", "image,text\na.jpg,1,000\n", "line 2: 3 cells under 2"),
        ("l.csv", "image,text,Text\na.jpg,甲,乙\n", "two columns are named 'text'"),
        ("l.csv", "image,text\na.jpg,甲\nb.jpg,乙\nTotal,2\n", "line 4: 'Total' is no file name"),
        ("l.csv", 'image,text\na.jpg,"特價\nb.jpg,乙\n', "line 2: a stray quote"),
        ("l.csv", 'image,text\na.jpg,"特價\nb.jpg,5"\n', "line 2: a stray quote"),
        ("l.csv", "image,text\n,甲\n", "line 2: no image is named"),
        ("l.csv", "image,text,fields\na.jpg,甲,[{'name'\n", "line 2: fields is not valid JSON"),
        ("l.jsonl", '{"image":"a.jpg","text":null}', "line 1: no text for 'a.jpg'"),
        ("l.jsonl", '{"image":"a.jpg","text":NaN}', "line 1: no text for 'a.jpg'"),
        ("l.jsonl", '{"image":"a.jpg","text":["甲"]}', "not a string"),
        ("l.jsonl", '{"image":"a.jpg","text":"\\ud83d"}', "surrogate"),
        ("l.jsonl", '{"image":"a.jpg","txt":"甲"}', "has 'image', 'txt'"),
        (
            "l.json",
            '[\n{"image":"a.jpg","text":"甲"},\n{"image":"b.jpg",\n"text":}]',
            "line 4: not valid JSON",
        ),
        ("l.json", '[{"image":"a.jpg","text":"甲"}', "not valid JSON"),
        ("l.json", '[{"image":"a.jpg","text":"甲"}][{}]', "text follows the closing bracket"),
        ("l.json", '[{"image":"a.jpg","text":"甲"},7]', "line 1, item 2: not an object"),
        ("l.json", '{"a.jpg":"甲","a.jpg":"乙"}', "listed twice"),
        ("l.json", '{"data":[{"image":"a.jpg","text":"甲"}]}', "not an array"),
        pytest.param("l.json", "[" * 100_000, "too deeply nested", id="deep"),
        ("l.xlsx", "PK", "is damaged"),
        ("l.xls", "PK", "Save it as .xlsx"),
        ("l.parquet", "image,text", "not a whole parquet file"),
    ],
)
def test_a_broken_or_ambiguous_file_is_refused_with_its_cause(name, content, cause):
    assert cause in refusal(save(name, content))


def test_all_problems_come_at_once_in_the_order_of_their_lines():
    message = refusal(save("l.tsv", "a.jpg\t甲\n./a.jpg\t乙\nb.jpg 丙\n\t丁\nc.jpg\t戊\n"))
    assert [line.split(":")[0].strip() for line in message.splitlines()] == [
        "l.tsv",
        "line 2",
        "line 3",
        "line 4",
    ]


def test_labels_are_never_retyped():
    texts = ["NA", "null", "None", "007", "1.50", "1E3", ""]
    expected = [(f"{n}.jpg", text) for n, text in enumerate(texts)]
    rows = [{"image": image, "text": text} for image, text in expected]
    pq.write_table(pa.Table.from_pylist(rows), "l.parquet")
    assert pairs("l.parquet") == expected
    assert pairs(save("l.json", json.dumps(rows))) == expected
    assert pairs(save("l.tsv", "\n".join(map("\t".join, expected)))) == expected
    assert pairs(save("l.csv", "\n".join(["image,text", *map(",".join, expected)]))) == expected


def test_a_bare_json_number_stays_as_it_was_typed():
    path = save("l.json", '[{"image":"a.jpg","text":1.50,"year":2024},{"image":"b.jpg","text":1E3}]')
    assert read_labels(path) == [Sample("a.jpg", "1.50", {"year": "2024"}), Sample("b.jpg", "1E3")]


def test_in_tsv_each_line_is_one_row_split_at_its_first_tab():
    path = save("l.tsv", 'a/1.jpg\t"特價\nb/1.jpg\t"甲"\nc.jpg\t乙\t丙\u2028丁"\n')
    assert pairs(path) == [("a/1.jpg", '"特價'), ("b/1.jpg", '"甲"'), ("c.jpg", '乙\t丙\u2028丁"')]


def test_paddleocr_may_give_several_images_one_label():
    assert pairs(save("rec_gt.txt", '["1.jpg", "2.jpg"]\t甲\n')) == [("1.jpg", "甲"), ("2.jpg", "甲")]


@pytest.mark.parametrize("encoding", ["big5", "utf-16", "gb18030"])
def test_another_encoding_must_be_stated(encoding):
    path = save("l.tsv", "b.jpg\t007\nimg/a.jpg\t台 北\n", encoding)
    message = refusal(path)
    assert f"l.tsv, line {1 if encoding == 'utf-16' else 2}: not UTF-8" in message and "--encoding" in message
    assert pairs(path, encoding) == CLEAN[::-1]
    assert "unknown encoding 'big-five'" in refusal(path, "big-five")


def test_other_columns_become_attributes_and_annotations():
    content = "image,text,Group,vendor,fields,name_gt,name_span\n"
    content += 'a.jpg,甲,d1, Cafe\u0301 ,"[{""value"": 1}]",甲,"[0, 1]"\n'
    annotation = {"fields": [{"value": 1}], "name_gt": "甲", "name_span": [0, 1]}
    assert read_labels(save("l.csv", content + "b.jpg,乙,,,,,\n"), label_format=LABELS) == [
        Sample("a.jpg", "甲", {"group": "d1", "vendor": "Café"}, annotation),
        Sample("b.jpg", "乙"),
    ]


def test_columns_can_be_mapped():
    path = save("l.csv", "檔名,text,正解\na.jpg,草稿,甲\n")
    assert read_labels(path, image_column="檔名", text_column="正解") == [
        Sample("a.jpg", "甲", {"text": "草稿"})
    ]


def test_a_label_has_a_limit():
    assert (
        pairs(save("l.csv", f"image,text\na.jpg,{'字' * MAX_LABEL_LENGTH}"))[0][1] == "字" * MAX_LABEL_LENGTH
    )
    assert "the limit is 200,000" in refusal(save("l.tsv", f"a.jpg\t{'字' * (MAX_LABEL_LENGTH + 1)}"))


@pytest.mark.parametrize("chunk", [3, 7, 64])
def test_a_json_array_is_read_across_chunks(chunk, monkeypatch):
    monkeypatch.setattr(json_files, "_CHUNK", chunk)
    rows = [{"image": f"{n}.jpg", "text": "],{" * n} for n in range(20)]
    assert pairs(save("l.json", json.dumps(rows, indent=1))) == [tuple(row.values()) for row in rows]
    assert "line 82: 0.jpg is listed twice" in refusal(save("l.json", json.dumps([*rows, rows[0]], indent=1)))


def test_a_folder_of_images_with_text_files():
    files = {"a/1.JPG": "", "a/1.TXT": "\ufeff甲\r\n乙\r\n", "b/1.png": "", "b/1.gt.txt": "", "b/1.jpg": ""}
    for name, content in (files | {"b/1.jpg.txt": "丙", "._1.jpg": "", "README.md": "notes"}).items():
        save(f"set/{name}", content)
    assert pairs("set") == [("a/1.JPG", "甲\n乙"), ("b/1.jpg", "丙"), ("b/1.png", "")]
    for name in ("set/c.jpg", "set/d.txt", "set/a/1.png"):
        save(name, "")
    message = refusal("set")
    assert "no c.txt" in message and "d.txt: no image" in message and "both a/1.JPG and a/1.png" in message


def test_a_folder_is_searched_for_its_one_label_file():
    save("set/test/metadata.csv", "file_name,text\nimg/a.jpg,台 北\nb.jpg,007\n")
    assert pairs("set") == CLEAN
    save("set/train/metadata.csv", "file_name,text\nc.jpg,甲\n")
    assert "has the splits test, train" in refusal("set")


def test_stored_images_without_names_of_their_own_are_numbered():
    for shard in range(2):
        rows = [{"image": {"bytes": b"x", "path": "1.jpg"}, "text": f"{shard}"}]
        save(f"set/test-{shard}.parquet", "")
        pq.write_table(pa.Table.from_pylist(rows), f"set/test-{shard}.parquet")
    assert pairs("set") == [("row-1", "0"), ("row-2", "1")]
    assert pairs("set/test-1.parquet") == [("1.jpg", "1")]
