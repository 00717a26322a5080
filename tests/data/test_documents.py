"""PDFs and multi-page TIFFs, from their bytes to their scores."""

from dataclasses import replace
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image, ImageOps, TiffImagePlugin
from support.pdfs import bars, encrypted, pdf, tiff

from ocrlab.data import dataset
from ocrlab.data.dataset import read_files
from ocrlab.data.documents import MAX_PAGES, count_pages, page_images
from ocrlab.data.selection import read_selection
from ocrlab.data.source import Source
from ocrlab.errors import UserError
from ocrlab.pipeline.own_entry import own_entry
from ocrlab.pipeline.results import load_result, load_results
from ocrlab.records import Origin, Sample

DATASET, SAMPLES = Path("data/datasets/words.parquet"), Path("data/samples/words.parquet")


def drawn(data, page="a.pdf", side=200):
    [(_, image)] = page_images(data, [page], side)
    return Image.open(BytesIO(image))


def ink(image):
    return ImageOps.invert(image.convert("L")).getbbox()


def test_a_page_is_drawn_turned_as_a_reader_shows_it():
    assert ink(drawn(pdf("0 0 20 10 re f"))) == (0, 90, 20, 100)
    turned = drawn(pdf("0 0 20 10 re f", page="/Rotate 90"))
    assert (turned.size, ink(turned)) == ((100, 200), (0, 0, 10, 20))


@pytest.mark.parametrize("size", [(595.276, 841.89), (612, 792), (14400, 3), (333.3, 77)])
@pytest.mark.parametrize("side", [1024, 1288])
def test_the_longer_side_is_as_asked(size, side):
    assert max(drawn(pdf("", size=size), side=side).size) == side


def test_filled_fields_and_annotations_show():
    def form(value):
        field = f"<</Type/Annot/Subtype/Widget/FT/Tx/T(n)/V({value})/Rect[0 50 200 90]/F 4/DA(/Helv 20 Tf)>>"
        fonts = "/DR<</Font<</Helv<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
        catalog = f"/AcroForm<</Fields[3 0 R]/NeedAppearances true{fonts}>>"
        return pdf("", page="/Annots[3 0 R]", catalog=catalog, extra=[field])

    assert ink(drawn(form(""))) is None and ink(drawn(form("Maria")))
    square = "<</Type/Annot/Subtype/Square/Rect[10 10 50 50]/C[1 0 0]/F 4>>"
    assert ink(drawn(pdf("", page="/Annots[3 0 R]", extra=[square])))


def in_a_font_without_chinese(text):
    """`A` and `B` stand for 租 and 約, which Helvetica lacks as a machine without CJK fonts does."""
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding<</Differences[65/uni79DF/uni7D04]>>>>"
    return pdf(f"BT /F1 24 Tf 10 40 Td {text} ET", page=f"/Resources<</Font<</F1{font}>>>>")


def test_a_page_whose_characters_no_font_can_draw_is_refused():
    with pytest.raises(UserError, match="no font for 租約"):
        drawn(in_a_font_without_chinese("(No. 1 ABA) Tj"))


def test_a_scans_invisible_text_needs_no_font():
    assert ink(drawn(in_a_font_without_chinese("(No. 1) Tj 3 Tr (AB) Tj")))


def test_a_tiffs_pages_keep_their_order_and_its_previews_are_no_pages():
    with TiffImagePlugin.AppendingTiffWriter(buffer := BytesIO()) as file:
        for width, kind in ((40, 2), (4, 1), (60, 2)):
            Image.new("1", (width, 40)).save(file, "TIFF", tiffinfo={254: kind}, compression="group4")
            file.newFrame()
        data = buffer.getvalue()
    assert count_pages(data) == 2
    assert [drawn(data, f"a.tif#page={number}").width for number in (1, 2)] == [40, 60]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", encrypted(), "encrypted"),
        ("a.pdf", bars(3)[:-150], "cut short"),
        ("a.pdf", b"%PDF-1.7\nnothing\n%%EOF", "damaged"),
        ("a.pdf", bars(2).replace(b"/Count 2", b"/Count 3"), "damaged"),
        ("a.pdf", b"<html>Sign in</html>", "not a readable"),
        ("a.pdf", bars(MAX_PAGES + 1), "more pages than the limit, 2,000"),
        ("a.pdf#page=3", bars(2), "no page 3"),
        ("a.pdf#page=0", bars(2), "no page 0"),
        ("a.tif", tiff(*[Image.new("L", (40, 40))] * 3)[:3000], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_init_refuses_a_bad_document_by_name(name, data, cause):
    Path(file := name.partition("#")[0]).write_bytes(data)
    Path("labels.csv").write_text(f"image,text\n{name},x\n")
    with pytest.raises(UserError, match=f"{file}: .*{cause}"):
        own_entry(Source(path="labels.csv"), Path("lab"), None, None)


def test_a_large_file_is_stored_in_pieces_and_read_whole(monkeypatch):
    monkeypatch.setattr(dataset, "_GROUP_BYTES", 50)
    files = {"a.pdf": bars(2), "b.png": b"small", "c.pdf": bars(3)}
    pages = {"x": ("a.pdf#page=1", "a.pdf#page=2", "b.png"), "y": ("c.pdf#page=3",), "z": ("a.pdf#page=2",)}
    samples = [Sample(name, name, pages=some) for name, some in pages.items()]
    dataset.write_dataset(path := Path("d.parquet"), samples, files.values(), Origin())
    assert dataset.read_samples(path) == samples and dict(read_files(path)) == files
    assert list(read_files(path, {"b.png"})) == [("b.png", b"small")]


def test_init_takes_a_pdf_for_a_page():
    Path("a.pdf").write_bytes(bars(1))
    Path("labels.csv").write_text("image,text\na.pdf,x\n")
    entry, _ = own_entry(Source(path="labels.csv"), Path("lab"), None, None)
    assert (entry["layout"], entry["pdf_side"]) == ("page", 2048)


@pytest.fixture
def documents(workspace, server):
    files = {"a.pdf": bars(3), "b.tif": tiff(*(Image.new("L", (40, 40), grey) for grey in (0, 99)))}
    for name, count in (("a.pdf", 3), ("b.tif", 2)):
        Path("data/words", name).write_bytes(files[name])
        pages = [f"{name}#page={number + 1}" for number in range(count)]
        server.labels |= {image: page[0] + page[-1] for page, image in page_images(files[name], pages, 100)}
    rows = 'image,text\na.pdf#page=2,a2\nb.tif,"b1\nb2"\na.pdf,"a1\na2\na3"\n'
    Path("data/words/l.csv").write_text(rows)
    workspace.set({"benchmarks.words.source": {"path": "data/words/l.csv"}, "benchmarks.words.pdf_side": 100})
    return workspace


def test_a_document_is_one_sample_and_a_page_of_it_another(documents):
    documents.run_stages()
    result = load_result("words", "vlm")
    assert {row["image"]: row["em"] for row in result.rows} == {"a.pdf#page=2": 1, "b.tif": 1, "a.pdf": 1}
    assert result.manifest.conditions["pdf_side"] == 100
    assert [name for name, _ in read_files(DATASET)] == ["a.pdf", "b.tif"]
    documents.set({"benchmarks.words.pdf_side": 120})
    with pytest.raises(UserError, match="pdf_side"):
        load_results()


def test_the_size_moves_the_keys_of_a_pdf_and_not_the_fingerprint(documents):
    documents.run_stages(until="fingerprint")
    before = read_selection(SAMPLES)
    documents.set({"benchmarks.words.pdf_side": 120})
    documents.run_stages(until="fingerprint")
    after = read_selection(SAMPLES)
    assert before.facts.fingerprint == after.facts.fingerprint
    assert {page[:5] for page, _ in before.sent_hashes.items() - after.sent_hashes.items()} == {"a.pdf"}
    with pytest.raises(UserError, match="drawn otherwise"):
        list(replace(after, sent_hashes=before.sent_hashes).sent_images(DATASET, ["a.pdf#page=2"]))


def test_without_a_pdf_the_size_is_no_condition(workspace):
    workspace.run_stages(until="evaluate")
    assert "pdf_side" not in load_results()["words"][0].manifest.conditions
