import csv

from ocrlab._util.files import write_csv


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    row = ["=1+1", " @SUM(A1)", "007", "1E3", "2027/1/2", "NA", "王,建國\n二行", -0.5, None]
    write_csv(path := tmp_path / "out.csv", ["=header"], [row])
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["'=header"],
            ["'=1+1", "' @SUM(A1)", "'007", "'1E3", "'2027/1/2", "NA", "王,建國\n二行", "-0.5", ""],
        ]


def test_a_runaway_answer_fits_in_one_cell(tmp_path):
    write_csv(path := tmp_path / "out.csv", ["raw"], [["=" + "𠮷" * 40_000]])
    with path.open(encoding="utf-8-sig", newline="") as file:
        _, (cell,) = csv.reader(file)
    assert cell == "'=" + "𠮷" * 16_382 + "…" and len(cell.encode("utf-16-le")) == 2 * 32_767
