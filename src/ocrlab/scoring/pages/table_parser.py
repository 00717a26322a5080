"""A normalised table as an lxml element, read as the official evaluator's libxml2 2.9 reads it.

From 2.14 on, libxml2 tokenises as HTML5 does. The two differ on what Q3 leaves in cells, such as `a<b` or
`R&D`, so that is first rewritten to markup that both read alike.
"""

import re
from html.entities import name2codepoint
from typing import Any

from lxml import etree

Element = Any

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")
_AMPERSAND = re.compile(r"&(?!#)(?:(\w+);)?", re.ASCII)
_NAME_BEFORE_OTHER_TEXT = re.compile(r"</?[A-Za-z][A-Za-z0-9:_.-]*+(?![ >]|/>)")
_NAMELESS_CLOSER = re.compile("</(?![A-Za-z_:.])")
_NO_DECLARATION = re.compile("<(?=!(?!--|doctype))", re.IGNORECASE)


def parse_table(html: str) -> Element | None:
    html = _AMPERSAND.sub(_escape_unless_entity, _CONTROL.sub("", html))
    html = _NO_DECLARATION.sub("&lt;", _NAMELESS_CLOSER.sub("", html))
    html = _NAME_BEFORE_OTHER_TEXT.sub(r"\g<0> ", html)
    parser = etree.HTMLParser(remove_comments=True, remove_pis=True, encoding="utf-8")
    root = etree.fromstring(html.encode(errors="replace"), parser) if html else None
    return None if root is None else root.find("body/table")


def _escape_unless_entity(found: re.Match[str]) -> str:
    return found[0] if found[1] in name2codepoint else f"&amp;{found[0][1:]}"
