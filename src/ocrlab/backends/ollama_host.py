"""`OLLAMA_HOST`, read as Ollama's own client reads it."""

import os
from ipaddress import ip_address
from urllib.parse import urlsplit

from ocrlab.backends.base import Outage

_PORTS = {"": 11434, "http": 80, "https": 443}
_LISTENING = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def server_url() -> str:
    given = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'").strip()
    scheme, _, rest = given.rpartition("://")
    address, slash, path = rest.partition("/")
    try:
        if address.count(":") > 1 and "[" not in address and "@" not in address:
            address = f"[{ip_address(address)}]"
        parts = urlsplit(f"//{address}")
        default_port = _PORTS[scheme.lower()]
        host, port = parts.hostname or "", parts.port or default_port
        if " " in host or parts.username:
            raise ValueError(host)
    except (ValueError, KeyError) as error:
        # The value is not shown: it may hold a password.
        raise Outage("OLLAMA_HOST is not an address such as `box`, `box:8000` or `https://box`.") from error
    host = _LISTENING.get(host, host)
    host = f"[{host}]" if ":" in host else host
    return f"{scheme.lower() or 'http'}://{host}:{port}{slash}{path}".rstrip("/")
