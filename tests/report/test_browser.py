from base64 import b64decode
from io import BytesIO
from pathlib import Path

import pytest
from PIL import ExifTags, Image, ImageStat
from support.pdfs import bars

from ocrlab.data.dataset import write_dataset
from ocrlab.data.documents import pages_of
from ocrlab.records import Origin, Sample
from ocrlab.report import browser
from ocrlab.report.browser import formulas_in


def test_formulas_become_mathml_and_bad_ones_stay_source():
    bomb = r"$\newcommand{\a}[1]{#1#1#1}" + r"\a{" * 30 + "x" + "}" * 30 + "$"
    found = formulas_in(
        [r"\[x \tag{1}\] \(y\) $\frac{$ $5 or $6", bomb, "$$" + "{" * 3900 + "$$", r"\[a" * 10_000]
    )
    assert list(found) == [r"\[x \tag{1}\]", r"\(y\)"]
    assert 'display="block"' in found[r"\[x \tag{1}\]"] and "display" not in found[r"\(y\)"]


def pictures_of(data, *pages):
    write_dataset(path := Path("d.parquet"), [Sample("a", "", pages=pages)], [data], Origin())
    (urls,) = browser.pictures(path, ["a"], browser.BUDGETS["line"], 10**6)
    return [url and Image.open(BytesIO(b64decode(url.partition(",")[2]))) for url in urls.split("|")]


def shown(image, kind, **options):
    image.save(buffer := BytesIO(), kind, **options)
    return pictures_of(buffer.getvalue())[0]


def test_a_document_shows_its_pages_in_order_and_says_where_it_stops():
    *pages, rest = pictures_of(bars(21), *pages_of("a.pdf", 21))
    whiteness = [ImageStat.Stat(page).mean[0] for page in pages]
    assert len(pages) == 20 and rest == "" and whiteness == sorted(set(whiteness), reverse=True)


def test_pictures_are_upright_on_white_and_tell_nothing_else():
    photo = Image.new("RGB", (2000, 1000), "white")
    photo.paste("black", (0, 0, 1000, 1000))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "someone"
    picture = shown(photo, "JPEG", exif=exif, comment="private")
    assert picture.height == pytest.approx(picture.width * 2, abs=2) and picture.height < 500
    assert picture.getpixel((5, 5))[0] < 10 and picture.getpixel((5, picture.height - 5))[0] > 245
    assert not picture.getexif() and "comment" not in picture.info
    assert shown(Image.new("RGBA", (40, 40)), "PNG").getpixel((0, 0)) == (255, 255, 255)
