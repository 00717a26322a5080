import csv

from ocrlab.spreadsheet import write_csv


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    row = ["=1+1", " @SUM(A1)", "007", "1E3", "2027/1/2", "NA", "王,建國\n二行", -0.5, None]
    write_csv(path := tmp_path / "out.csv", ["=header"], [row])
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["'=header"],
            ["'=1+1", "' @SUM(A1)", "'007", "'1E3", "'2027/1/2", "NA", "王,建國\n二行", "-0.5", ""],
        ]
