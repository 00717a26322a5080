import re
from importlib.resources import files
from string import Formatter

from ocrlab.notices import LANGUAGES
from ocrlab.report.strings import Strings, string_table
from ocrlab.scoring.explain import KINDS


def test_every_string_is_in_every_language_with_the_same_blanks():
    table = string_table()
    for row in (row for rows in table.values() for row in rows.values()):
        blanks = [{name for _, name, _, _ in Formatter().parse(text)} - {None} for text in row]
        assert len(row) == len(LANGUAGES) and all(one == blanks[0] for one in blanks), row
    assert set(KINDS) <= set(table["kind"])
    sources = [file for file in files("ocrlab.report").rglob("*") if file.suffix in (".py", ".html", ".js")]
    used = {
        key
        for file in sources
        for key in re.findall(r"""\bt\(["'](\w+)\.(\w+)["']""", file.read_text("utf-8"))
    }
    assert len(used) > 80 and [key for key in used if key[1] not in table[key[0]]] == []


def test_only_latin_words_are_set_off_in_chinese():
    said = [Strings("zh-TW")("board.absent", metric=name) for name in ("總分", "CDM")]
    assert said == ["總分未計算。", "CDM 未計算。"]
