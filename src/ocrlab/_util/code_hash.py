"""Hashes of the installed code that each stage runs, so that an edit reruns only the stages it touches."""

import re
from functools import cache
from pathlib import Path

from ocrlab._util.hashing import hash_file, hash_json

PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^\s*from ocrlab([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def code_hash(module: str) -> str:
    """Covers a module such as `stages.score`, all that it imports from ocrlab, and their data files."""
    sources: set[Path] = set()
    waiting = _files(module)
    while waiting:
        sources.add(source := waiting.pop())
        waiting |= _imports(source) - sources
    folders = {source.parent for source in sources} - {PACKAGE}
    files = sources.union(*map(_data_files, folders))
    return hash_json({file.relative_to(PACKAGE).as_posix(): _hash(file) for file in files})


_hash = cache(hash_file)


def _files(module: str) -> set[Path]:
    base = PACKAGE.joinpath(*module.split("."))
    return {file for file in (base.with_suffix(".py"), base / "__init__.py") if file.is_file()}


@cache
def _imports(source: Path) -> set[Path]:
    found: set[Path] = set()
    for module, names in _IMPORT.findall(source.read_text(encoding="utf-8")):
        found |= _files(module).union(*(_files(f"{module}.{name}") for name in re.findall(r"\w+", names)))
    return found


@cache
def _data_files(folder: Path) -> set[Path]:
    found = set()
    for entry in folder.iterdir():
        if entry.is_file() and entry.suffix != ".py":
            found.add(entry)
        elif entry.is_dir() and entry.name != "__pycache__" and not (entry / "__init__.py").exists():
            found |= _data_files(entry)
    return found
