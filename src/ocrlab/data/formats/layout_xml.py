"""Reads the text of PAGE-XML, ALTO and hOCR. No entity is expanded, and nothing is fetched."""

import re
from typing import Any

from ocrlab.errors import UserError

_PROLOGUE = r"(?:\s|<\?[^>]*>|<!--.*?-->|<!DOCTYPE[^[>]*(?:\[.*?\])?\s*>)*+"
_ROOT = re.compile(_PROLOGUE + r"<(?:\w+:)?([\w-]+)", re.DOTALL | re.IGNORECASE)
_HOCR = re.compile(r"""class=["']?(ocr_page|ocr_line|ocrx_word)\b""")
_HOCR_LINES = {"ocr_line", "ocrx_line", "ocr_header", "ocr_footer", "ocr_caption", "ocr_textfloat"}
_OTHERS = {
    "abbyy.com/FineReader": "ABBYY FineReader's XML",
    "<bndbox>": "Pascal VOC's XML",
    "<taggedRectangle": "ICDAR 2003's XML",
    "<handwritten-part": "IAM's XML",
    "www.tei-c.org": "TEI's XML",
    "<annotations>": "CVAT's XML",
}


def layout_text(content: str) -> str | None:
    """Returns a layout file's lines in reading order, or None if the content is no such file."""
    if not (root := _ROOT.match(content)):
        return None
    read = {"pcgts": _page, "alto": _alto}.get(root[1].lower())
    if not read and not _HOCR.search(content):
        if name := next((name for mark, name in _OTHERS.items() if mark in content), None):
            raise UserError(f"it is {name}, which is not read. Export PAGE-XML, ALTO, hOCR or plain text")
        return None
    if "<!ENTITY" in content:
        raise UserError("its XML declares entities, which are not read. Write their characters out")
    from lxml import etree

    options = {"encoding": "utf-8", "no_network": True, "remove_comments": True}
    parser = etree.XMLParser(resolve_entities=False, **options) if read else etree.HTMLParser(**options)
    try:
        tree = etree.fromstring(content.strip().encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        raise UserError(f"not valid XML: {error.msg}") from error
    return "\n".join(filter(None, (read or _hocr)(tree)))


def _page(root: Any) -> list[str]:
    order: list[str] = []

    def follow(group: Any) -> None:
        for member in sorted(group.iterfind("*"), key=_index):
            order.append(member.get("regionRef"))
            follow(member)

    for group in root.iterfind(".//{*}ReadingOrder"):
        follow(group)
    ranks = {name: rank for rank, name in enumerate(order) if name}

    def rank(region: Any) -> int:
        names = (it.get("id") for it in (region, *region.iterancestors()))
        return next((ranks[name] for name in names if name in ranks), len(order))

    regions = root.iter("{*}TextRegion", "{*}TableCell")
    return [_region(region) for region in sorted(regions, key=rank)]


def _region(region: Any) -> str:
    """The same text may be given for a region, its lines and their words. It counts once."""
    lines = [
        _equivalent(line) or " ".join(map(_equivalent, line.iterfind("{*}Word")))
        for line in region.iterfind("{*}TextLine")
    ]
    if any(lines) or any(map(_region, region.iterfind("{*}TextRegion"))):
        return "\n".join(filter(None, lines))
    return _equivalent(region)


def _equivalent(element: Any) -> str:
    first = min(element.iterfind("{*}TextEquiv"), key=_index, default=None)
    return "" if first is None else str(first.findtext("{*}Unicode") or "").strip()


def _index(element: Any) -> int:
    return int(index) if (index := element.get("index", "")).isdecimal() else 0


def _alto(root: Any) -> list[str]:
    return [
        " ".join(word.get("CONTENT", "") for word in line.iterfind("{*}String"))
        + "".join(hyphen.get("CONTENT", "-") for hyphen in line.iterfind("{*}HYP"))
        for line in root.iter("{*}TextLine")
    ]


def _hocr(element: Any) -> list[str]:
    """Lists the lines below an element. Where none is marked, the innermost block is one."""
    classes = set(element.get("class", "").split())
    if "ocrx_word" in classes:
        return []
    if classes.isdisjoint(_HOCR_LINES) or element.xpath(".//*[@class='ocr_line']"):
        lines = [line for child in element.iterfind("*") for line in _hocr(child)]
        if lines or not any(name.startswith("ocr_") for name in classes):
            return lines
    words = element.xpath(".//*[contains(@class, 'ocrx_word')]")
    if words:
        return [" ".join("".join(part.strip() for part in word.itertext()) for word in words)]
    return [" ".join("".join(element.itertext()).split())]
