"""Half a surrogate pair, which JSON can carry and UTF-8 cannot."""

import re

SURROGATE = re.compile("[\ud800-\udfff]")


def storable(text: str) -> str:
    """Each half stays one wrong character."""
    return SURROGATE.sub("\ufffd", text)
