import csv
import json
from pathlib import Path

from support.commands import ocrlab, refusal


def test_csv_keeps_text_as_text_and_jsonl_keeps_it_whole(two_models):
    assert "12 rows" in ocrlab("export", "all.csv").stdout
    with Path("all.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["model"] == "other"]
    assert [row["label"] for row in rows] == ["牛肉麵", "𠮷田", "中山北路", "'007", "'=1+1", "臺灣大道"]
    wanted = {
        "raw": " 牛内麵\n",
        "prediction": "牛内麵",
        "steps": "trim",
        "em": "0.0",
        "attribute.地點": "招牌",
    }
    assert wanted.items() <= rows[0].items()

    ocrlab("export", "--model", "vlm", "one.jsonl")
    rows = [json.loads(line) for line in Path("one.jsonl").read_text(encoding="utf-8").splitlines()]
    assert [(row["model"], row["prediction"]) for row in rows[3:5]] == [("vlm", "007"), ("vlm", "=1+1")]
    assert len(rows) == 6 and rows[0]["attributes"] == {"地點": "招牌"}

    assert "did you mean 'vlm'" in refusal("export", "--model", "vml", "a.csv")
    assert ".csv or .jsonl" in refusal("export", "a.xlsx")
