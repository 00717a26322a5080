"""Writes small PDFs and TIFFs."""

from io import BytesIO

from PIL import Image


def pdf(*contents, page="", catalog="", extra=(), trailer="", size=(200, 100)):
    """Returns a PDF with a page for each content stream. The `extra` objects are numbered from 3."""
    first = 3 + len(extra)
    kids = " ".join(f"{first + 2 * index} 0 R" for index in range(len(contents)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(contents)}>>",
        *extra,
    ]
    for content in contents:
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {size[0]} {size[1]}]"
            f"/Contents {len(objects) + 2} 0 R{page}>>",
            f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        ]
    text, table = "%PDF-1.7\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    count = len(objects) + 1
    end = f"trailer\n<</Size {count}/Root 1 0 R{trailer}>>\nstartxref\n{len(text)}\n%%EOF\n"
    return f"{text}xref\n0 {count}\n{table}{end}".encode()


def bars(count):
    """Returns a PDF whose pages all differ."""
    return pdf(*(f"0 0 {10 * number + 10} 50 re f" for number in range(count)))


def encrypted():
    keys = f"/O<{'11' * 32}>/U<{'22' * 32}>"
    return pdf("", extra=[f"<</Filter/Standard/V 1/R 2/P -4{keys}>>"], trailer="/Encrypt 3 0 R/ID[<00><00>]")


def tiff(*images):
    images = [Image.open(BytesIO(image)) if isinstance(image, bytes) else image for image in images]
    images[0].save(buffer := BytesIO(), "TIFF", save_all=True, append_images=images[1:])
    return buffer.getvalue()
