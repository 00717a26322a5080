import random
import re
from base64 import b64decode
from collections import Counter
from importlib.resources import files
from io import BytesIO
from itertools import pairwise
from string import Formatter

import pytest
from lxml import etree
from PIL import ExifTags, Image

from ocrlab.notices import LANGUAGES
from ocrlab.report import browser
from ocrlab.report.browser import formulas_in, prose
from ocrlab.report.charts import Estimate, Point, error_bars, heat_map, scatter, stacked_bars, ticks
from ocrlab.report.diff import commonest, confusions, diff, excerpt
from ocrlab.report.strings import Strings, string_table
from ocrlab.scoring.explain import KINDS


def test_a_diff_leads_from_the_label_to_the_prediction():
    rng = random.Random(0)
    for _ in range(500):
        label, prediction = (
            "".join(rng.choices("ab 𠮷田\n", k=rng.choice([0, 3, 9, 90, 1500]))) for _ in "ab"
        )
        counts, read, written = diff(label, prediction), 0, 0
        for kept, missing, added in zip(counts[::3], counts[1::3], counts[2::3], strict=True):
            assert label[read : read + kept] == prediction[written : written + kept] and missing + added
            read, written = read + kept + missing, written + kept + added
        assert label[read:] == prediction[written:]
    assert diff("中山路", "圖中是「中山路」") == [0, 0, 4, 3, 0, 1]


@pytest.mark.parametrize(
    ("label", "prediction", "pairs"),
    [
        ("𠮷田", "吉田", [("𠮷", "吉")]),
        ("臺灣銀行", "台湾銀行", [("臺", "台"), ("灣", "湾")]),
        ("牛肉麵", "看不清", []),
    ],
)
def test_confusions_are_characters_and_not_other_words(label, prediction, pairs):
    assert list(confusions(label, prediction, diff(label, prediction))) == pairs


def test_other_markup_is_no_confusion():
    label, prediction = "臺北 $$x$$ 和 <td>己</td>", r"台北 \[x\] 和 <th>已</th>"
    found = confusions(prose(label), prose(prediction), diff(label, prediction))
    assert list(found) == [("臺", "台"), ("己", "已")]


def test_a_tie_among_confusions_favours_no_model():
    one, other = Counter([("b", "x")]), Counter([("a", "x")])
    assert commonest([one, other], 1)[0][0] == commonest([other, one], 1)[0][0]


def test_an_excerpt_reaches_a_change_deep_in_a_long_text():
    before, after = "甲方" * 500, "乙方" * 500
    pieces = list(excerpt(f"{before}王建國{after}", f"{before}王建華{after}"))
    assert pieces[1:3] == [("missing", "國"), ("added", "華")] and pieces[0][1].endswith("王建")
    assert sum(len(text) for _, text in excerpt(before, after)) < 250


def test_charts_can_share_their_axes():
    points = [Point("a", 1, 2), Point("b", 40, 90)]
    one, other = (etree.fromstring(scatter([point], "x", "y", points)) for point in points)
    marks = "//g[contains(@class, 'axis')]//text/text()"
    assert one.xpath(marks) == other.xpath(marks) != []


def test_formulas_become_mathml_and_bad_ones_stay_source():
    bomb = r"$\newcommand{\a}[1]{#1#1#1}" + r"\a{" * 30 + "x" + "}" * 30 + "$"
    found = formulas_in(
        [r"\[x \tag{1}\] \(y\) $\frac{$ $5 or $6", bomb, "$$" + "{" * 3900 + "$$", r"\[a" * 10_000]
    )
    assert list(found) == [r"\[x \tag{1}\]", r"\(y\)"]
    assert 'display="block"' in found[r"\[x \tag{1}\]"] and "display" not in found[r"\(y\)"]


def shown(monkeypatch, image, kind, **options):
    image.save(buffer := BytesIO(), kind, **options)
    monkeypatch.setattr(browser, "read_images", lambda path, wanted: [("a", buffer.getvalue())])
    (url,) = browser.pictures(None, ["a"], browser.SIZES["line"], 10**6)
    return Image.open(BytesIO(b64decode(url.partition(",")[2])))


def test_pictures_are_upright_on_white_and_tell_nothing_else(monkeypatch):
    photo = Image.new("RGB", (2000, 1000), "white")
    photo.paste("black", (0, 0, 1000, 1000))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "someone"
    picture = shown(monkeypatch, photo, "JPEG", exif=exif, comment="private")
    assert picture.height == pytest.approx(picture.width * 2, abs=2) and picture.height < 500
    assert picture.getpixel((5, 5))[0] < 10 and picture.getpixel((5, picture.height - 5))[0] > 245
    assert not picture.getexif() and "comment" not in picture.info
    assert shown(monkeypatch, Image.new("RGBA", (40, 40)), "PNG").getpixel((0, 0)) == (255, 255, 255)


def test_ticks_are_few_and_span_the_values():
    rng = random.Random(0)
    for _ in range(500):
        low = rng.uniform(-1, 1) * 10 ** rng.randint(-3, 4)
        high = low + rng.choice([0, rng.random() * 10 ** rng.randint(-2, 4)])
        values = [tick["value"] for tick in ticks(low, high)]
        assert 2 <= len(values) <= 7 and values[0] <= low + 1e-6 and values[-1] >= high - 1e-6


def test_charts_keep_labels_as_text():
    label = '<script>"\0</svg>'
    for chart in (
        error_bars([Estimate(label, 0, 0, 0)], "axis", from_zero=True),
        scatter([Point(label, 0, 0)], "x", "y"),
        stacked_bars([label], {"part": [0]}, "axis", "d"),
        heat_map([label], {label: [None]}, 0, 0),
    ):
        tree = etree.fromstring(str(chart))
        assert '<script>" </svg>' in tree.get("aria-label") and not tree.xpath("//*[local-name() = 'script']")


def test_points_in_one_place_get_labels_apart():
    tree = etree.fromstring(str(scatter([Point(f"model-{n}", 1, 50) for n in range(9)], "x", "y")))
    labels = [text for text in tree.iter("{*}text") if text.text.startswith("model")]
    places = sorted((text.get("text-anchor"), float(text.get("y"))) for text in labels)
    assert len(places) == 9
    assert all(a[0] != b[0] or b[1] - a[1] >= 12 for a, b in pairwise(places))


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
