from base64 import b64decode
from io import BytesIO

import pytest
from PIL import ExifTags, Image

from ocrlab.report import browser
from ocrlab.report.browser import formulas_in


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
    (url,) = browser.pictures(None, ["a"], browser.BUDGETS["line"], 10**6)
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
