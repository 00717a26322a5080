"""Hashes of the installed code, so that what an edit may have changed is made again."""

from functools import cache
from pathlib import Path

from ocrlab._util.hashing import hash_file, hash_json

PACKAGE = Path(__file__).parents[1]
# Only these count as code, so that litter among them changes no hash.
CODE_FILES = (
    "**/*.py",
    "**/*.toml",
    "data/synth/template.yaml",
    "data/synth/words.txt",
    "report/assets/*.css",
    "report/assets/*.js",
    "report/templates/*.html",
    "scoring/**/*.tsv",
)


def hash_code(*parts: str) -> str:
    """Hashes these subpackages and modules of ocrlab, such as `scoring.pages`. With none, it hashes all."""
    chosen: dict[str, str] = {}
    for part in parts:
        path = part.replace(".", "/")
        own = {name: it for name, it in code_files().items() if name.startswith((f"{path}/", f"{path}."))}
        if not own:
            raise LookupError(f"ocrlab has no {part}")
        chosen |= own
    return hash_json(chosen or code_files())


@cache
def code_files() -> dict[str, str]:
    """Returns the hash of each code file, by its path in the package."""
    files = {file for pattern in CODE_FILES for file in PACKAGE.glob(pattern)}
    # Editors and macOS leave hidden files with the suffix of the file beside them.
    return {it.relative_to(PACKAGE).as_posix(): hash_file(it) for it in files if not it.name.startswith(".")}
