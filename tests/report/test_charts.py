import random
from itertools import pairwise

from lxml import etree

from ocrlab.report.charts import Estimate, Point, error_bars, scatter, ticks


def test_charts_can_share_their_axes():
    points = [Point("a", 1, 2), Point("b", 40, 90)]
    one, other = (etree.fromstring(scatter([point], "x", "y", points)) for point in points)
    marks = "//g[contains(@class, 'axis')]//text/text()"
    assert one.xpath(marks) == other.xpath(marks) != []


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
        error_bars([Estimate(label, 0, 0, 0)], "axis"),
        scatter([Point(label, 0, 0)], "x", "y"),
    ):
        tree = etree.fromstring(str(chart))
        assert '<script>" </svg>' in tree.get("aria-label") and not tree.xpath("//*[local-name() = 'script']")


def test_points_in_one_place_get_labels_apart():
    tree = etree.fromstring(str(scatter([Point(f"model-{n}", 1, 50) for n in range(9)], "x", "y")))
    labels = [text for text in tree.iter("{*}text") if text.text.startswith("model")]
    places = sorted((text.get("text-anchor"), float(text.get("y"))) for text in labels)
    assert len(places) == 9
    assert all(a[0] != b[0] or b[1] - a[1] >= 12 for a, b in pairwise(places))


def test_a_loop_does_not_flatten_the_other_differences():
    rows = [Estimate("EM", -20, -25, -15), Estimate("F1", -9, -12, -6), Estimate("CER", 900, 700, 1100)]
    texts = etree.fromstring(str(error_bars(rows, "axis"))).xpath("//*[local-name() = 'text']/text()")
    assert "CER (+900 ⇢)" in texts and max(int(text) for text in texts if text.isdigit()) <= 50
