"""Hashes bytes, files and JSON values, by default with SHA-256."""

import hashlib
import json
from pathlib import Path

canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def hash_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def hash_file(path: Path | str, algorithm: str = "sha256") -> str:
    # `hashlib.file_digest` clears a large buffer for each file, which costs more than reading a crop.
    digest = hashlib.new(algorithm, usedforsecurity=False)
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        while block := file.read(2**16):
            digest.update(block)
    return digest.hexdigest()


def hash_json(value: object) -> str:
    return hash_bytes(canonical_json(value).encode())
