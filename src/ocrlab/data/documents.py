"""Names, counts and draws the pages of PDFs and multi-page TIFFs."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from ctypes import c_size_t
from math import nextafter
from threading import Lock
from typing import Any

from PIL import ExifTags, Image

from ocrlab.data.formats.base import file_of, is_document
from ocrlab.data.images import decoding, open_image, to_png, upright_on_white
from ocrlab.errors import UserError

MAX_PAGES = 2000
Encoder = Callable[[Image.Image], bytes]

_PDF_MARGIN = 1024  # readers allow this many stray bytes before a PDF and after it
_MOST_PADDING = 2**16  # some scanners fill a file up to a round size
_PDFIUM = Lock()  # it is not thread-safe
_CJK = re.compile("[\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3]")  # kana, Han and hangul


def is_pdf(data: bytes) -> bool:
    # A picture's metadata may quote a PDF's header.
    return b"%PDF-" in data[:_PDF_MARGIN] and b"\0" not in data[: data.index(b"%PDF-")]


def count_pages(data: bytes) -> int:
    """Counts a file's pages, and refuses a file that can't be opened or has too many."""
    if is_pdf(data):
        with _open_pdf(data) as pdf:
            _check_count(len(pdf))
            for index in range(len(pdf)):
                pdf.get_page_size(index)  # raises for a page that is lost
            return len(pdf)
    with decoding(data), open_image(data) as image:
        return len(_frames(image))


def pages_of(name: str, count: int) -> tuple[str, ...]:
    """Lists the pages that a name stands for, in a file of `count` pages."""
    if count > 1 and name == file_of(name):
        return tuple(f"{name}#page={number}" for number in range(1, count + 1))
    _index(name, count)
    return (name,)


def page_images(
    data: bytes, pages: Sequence[str], pdf_side: int, encode: Encoder = to_png
) -> Iterator[tuple[str, bytes]]:
    """Yields these pages of one file, each as an image. A file that is one image stays as it is."""
    if is_pdf(data):
        yield from ((page, encode(_render(data, page, pdf_side))) for page in pages)
    elif not is_document(pages[0]):
        yield from ((page, data) for page in pages)
    else:
        with decoding(data), open_image(data) as image:
            frames = _frames(image)
            for page in pages:
                image.seek(frames[_index(page, len(frames))])
                is_alone = image.format != "TIFF" or not getattr(image, "is_animated", False)
                yield page, data if is_alone else encode(upright_on_white(image))


def _index(page: str, count: int) -> int:
    if page == file_of(page):
        if count > 1:
            raise UserError("it holds several pages, so it must be a file named .pdf, .tif or .tiff")
        return 0
    if not 1 <= (number := int(page.rpartition("=")[2])) <= count:
        raise UserError(f"there is no page {number}; its pages are 1 to {count:,}")
    return number - 1


def _check_count(count: int) -> None:
    if count > MAX_PAGES:
        raise UserError(f"it has more pages than the limit, {MAX_PAGES:,}. Split it")


def _frames(image: Image.Image) -> list[int]:
    """Lists the frames that are pages. Scanners add previews, which they mark as reduced images."""
    if image.format != "TIFF":
        return [0]
    frames = []
    for frame in range(getattr(image, "n_frames", 1)):
        image.seek(frame)
        if not image.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1:
            frames.append(frame)
            _check_count(len(frames))
    return frames or [0]


def _render(data: bytes, name: str, side: int) -> Image.Image:
    # Opened anew for each page, so that memory stays flat and no picture depends on the pages before it.
    with _open_pdf(data) as pdf, closing(pdf[_index(name, len(pdf))]) as page:
        _check_fonts(page)
        scale = nextafter(side / max(page.get_size()), 0)  # the renderer rounds sizes up
        with closing(page.render(scale, rev_byteorder=True)) as bitmap:
            picture: Image.Image = bitmap.to_pil().convert("RGB")
            return picture


def _check_fonts(page: Any) -> None:
    """Refuses a page whose CJK text needs a font that the machine lacks. PDFium would leave it blank."""
    from pypdfium2 import raw

    needed: dict[str, bool] = {}  # whether each character that relies on the machine's fonts has a glyph
    with closing(page.get_textpage()) as text:
        for index in range(text.count_chars() if _CJK.search(text.get_text_range()) else 0):
            code = raw.FPDFText_GetUnicode(text, index)
            if code > 0xFFFF or not _CJK.match(character := chr(code)) or character in needed:
                continue
            run = raw.FPDFText_GetTextObject(text, index)
            if not run or raw.FPDFTextObj_GetTextRenderMode(run) == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
                continue
            font, size = raw.FPDFTextObj_GetFont(run), c_size_t()
            raw.FPDFFont_GetFontData(font, None, 0, size)  # a Type 3 font has none, and draws itself
            if size.value and not raw.FPDFFont_GetIsEmbedded(font):
                needed[character] = bool(raw.FPDFFont_GetGlyphPath(font, code, 1))
    # A few rare characters are missing from any font, and no installation would mend that.
    if 2 * len(lost := [character for character, is_drawn in needed.items() if not is_drawn]) > len(needed):
        raise UserError(
            f"the PDF does not embed its font, and this machine has no font for {''.join(lost[:5])}. "
            "Install CJK fonts (fonts-noto-cjk on Debian), or save the PDF with its fonts embedded"
        )


@contextmanager
def _open_pdf(data: bytes) -> Iterator[Any]:
    import pypdfium2 as pdfium

    # The renderer would mend such a file in silence, and draw what is lost as white.
    if b"%%EOF" not in data[-_MOST_PADDING:].rstrip(b"\0\t\r\n ")[-_PDF_MARGIN:]:
        raise UserError("the PDF is cut short. Copy or save it again")
    try:
        with _PDFIUM, closing(pdfium.PdfDocument(data)) as pdf:
            if pdf.get_formtype() == pdfium.raw.FORMTYPE_XFA_FULL:
                raise UserError("the PDF is an XFA form, which only Adobe's reader draws. Print it to a PDF")
            pdf.init_forms()  # or filled fields would be left out
            yield pdf
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise UserError("the PDF is encrypted. Save a copy without the password") from error
        raise UserError("the PDF is damaged, or has no pages") from error
