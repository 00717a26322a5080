from pathlib import Path
from random import Random

import pytest
from rapidfuzz import fuzz

from ocrlab.errors import UserError
from ocrlab.guards.defences import KnownNames, read_known_names

KNOWN = KnownNames(["王建國", "陳小雨", "陳大雨", "趙敏", "張偉", "John Smith"])


def test_only_the_name_itself_is_listed():
    assert "王 建 國" in KNOWN
    assert not any(name in KNOWN for name in ("王建国", "王建", "王建國華", ""))


@pytest.mark.parametrize(
    ("name", "close"),
    [
        ("王建華", ["王建國"]),
        ("王建国", ["王建國"]),
        ("陳曉雨", ["陳小雨", "陳大雨"]),
        ("趙慧", ["趙敏"]),
        ("章維", ["張偉"]),
        ("Jon Smith", ["John Smith"]),
        ("歐陽鑫", []),
    ],
)
def test_suggestions_come_by_sound_or_spelling(name, close):
    assert KNOWN.close_to(name) == close


def test_the_index_finds_whatever_a_full_search_would():
    rng = Random(0)
    names = [
        "".join(rng.sample("王李林建志明文中大山水火木金土日月天人心", rng.randint(2, 4))) for _ in range(400)
    ]
    for listed, asked in zip(names[::2], names[1::2], strict=True):
        assert bool(KnownNames([listed]).close_to(asked)) == (fuzz.ratio(listed, asked) >= 50), (
            listed,
            asked,
        )


@pytest.mark.parametrize(
    ("file", "content", "encoding"),
    [
        ("a.txt", "\ufeff王建國 \r\n\r\n趙敏\r\n".encode(), None),
        ("a.csv", "編號,姓名\r\n1,王建國\r\n2,趙敏\r\n".encode(), None),
        ("a.csv", 'Name;City\n"王建國";台北\n趙敏;\n'.encode(), None),
        ("a.csv", "name\n王建國\n趙敏".encode("big5"), "big5"),
        ("a.txt", "\ufeff王建國\n趙敏".encode(), "utf-8"),
    ],
)
def test_lists_as_users_save_them(file, content, encoding):
    Path(file).write_bytes(content)
    known = read_known_names(Path(file), encoding)
    assert "王建國" in known and "趙敏" in known and "name" not in known


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("王建國".encode("big5"), "guards.encoding"),
        ("1,王建國".encode(), "several columns"),
        (b"\n", "no names"),
    ],
)
def test_an_ambiguous_list_is_refused(content, message):
    Path("a.csv").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_known_names(Path("a.csv"))


@pytest.mark.parametrize(
    "content",
    [
        "客戶名單\n\n編號,姓名\n1,王建國\n2,趙敏\n",
        "Customers, 2026;\nid;name\n1;王建國\n;\nid;name\n2;趙敏\n",
        "sep=;\nid;name\n1;王建國\n2;趙敏\n",
        "sep=|\nid|name\n1|王建國\n2|趙敏\n",
        'sep=;\n"王建國";\n\ufeff趙敏;\n',
    ],
)
def test_titles_and_separator_lines_are_passed_over(content):
    Path("a.csv").write_text(content, "utf-8")
    known = read_known_names(Path("a.csv"))
    assert "王建國" in known and "趙敏" in known
    assert not any(word in known for word in ("name", "姓名", "客戶名單", "sep=", "sep=;"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("客戶名單\n1,王建國\n2,趙敏\n", "line 2: it has several columns"),
        ("name,city\nSmith, John,London\n", "line 2: 3 cells under 2"),
        ("name,Name\n王建國,趙敏\n", "two columns"),
    ],
)
def test_a_table_that_would_be_garbled_is_refused(content, message):
    Path("a.csv").write_text(content, "utf-8")
    with pytest.raises(UserError, match=message):
        read_known_names(Path("a.csv"))


def test_a_text_file_may_be_a_table_too():
    Path("a.txt").write_text("員工名冊,\n編號,姓名\n1,王建國\n", "utf-8")
    assert "王建國" in read_known_names(Path("a.txt"))
    Path("a.txt").write_text("name\nSmith, John\n", "utf-8")
    assert "Smith, John" in read_known_names(Path("a.txt"))


@pytest.mark.parametrize(
    "line", ["王建國、趙敏", "王建國，趙敏", "王建國, 趙敏", "1,王建國", "王建國；業務部"]
)
def test_several_values_on_a_line_are_not_taken_for_one_name(line):
    Path("a.txt").write_text(line, "utf-8")
    with pytest.raises(UserError, match="line 1: it has several"):
        read_known_names(Path("a.txt"))
