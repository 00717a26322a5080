"""Finds the files of the user's own Python code, without running it, so that an edit can be noticed.

For a `module:function` that runs in this process, use `stamp_files(module_files(module, sys.path))`.
Files come in the order in which they are imported, so such a stamp holds no path, and a clone gets the same.
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ocrlab import workspace

# Patterns, and not `ast`: the code may be written for a newer Python than ours.
_STATEMENT = r"(?:^|[;:])[ \t]*"
_IMPORT = re.compile(_STATEMENT + r"import[ \t]+([^\n;]+)", re.MULTILINE)
_FROM = re.compile(_STATEMENT + r"from\b[ \t]*([\w.]+)[ \t]+import\b[ \t]*(\([^)]*|[^\n;]*)", re.MULTILINE)
_BY_NAME = re.compile(r"""\b(?:import_module|__import__|run_module)\(\s*["']([\w.]+)["']""")
_FIRST_NAMES = re.compile(r"(?:^|,)[\s(]*([\w.]+)")
_STRING = re.compile(r"""["']([\w./ -]+)["']""")


def module_files(module: str, path: Iterable[Path | str] = ()) -> list[Path]:
    """Lists the files of a module and of all that it imports, from the workspace or else from `path`."""
    return imported_files(f"import {module}", Path.cwd(), path)


def imported_files(source: str, folder: Path, path: Iterable[Path | str] = ()) -> list[Path]:
    """Lists the files that code in `folder` imports, however indirectly. Installed packages are left out."""
    search = [folder, *map(Path, path)]
    found: dict[Path, None] = {}
    unread = [(source, folder)]
    while unread:
        source, folder = unread.pop()
        source = re.sub(r"#.*|\\\n", " ", source)
        if "sys.path" in source:
            search += [added for added in _added_folders(source, folder) if added not in search]
        own = _own_folders(search)
        for module in _imported_names(source):
            name = module.lstrip(".")
            if level := len(module) - len(name):
                package = folder.joinpath(*[".."] * (level - 1))
                files = _find(name or "__init__", _own_folders([package]))
            else:
                files = _find(name, own)
            for file in files:
                if file not in found and file.suffix == ".py":
                    unread.append((read_source(file), file.parent))
                found[file] = None
    return list(found)


def read_source(file: Path) -> str:
    return file.read_text("utf-8-sig", errors="replace")


def with_original(path: Path) -> list[Path]:
    """Returns a path and, in an experiment's copy, the user's own, which also has the untracked files."""
    path, copy = path.resolve(), Path.cwd()
    if path.is_relative_to(copy):
        return list(dict.fromkeys([path, workspace.root().resolve() / path.relative_to(copy)]))
    return [path]


def _imported_names(source: str) -> Iterator[str]:
    for names in _IMPORT.findall(source):
        yield from _FIRST_NAMES.findall(names)
    for module, names in _FROM.findall(source):
        yield module
        prefix = module if module.endswith(".") else f"{module}."
        yield from (prefix + name for name in _FIRST_NAMES.findall(names))  # each may be a module
    yield from _BY_NAME.findall(source)


def _added_folders(source: str, folder: Path) -> list[Path]:
    """Lists the folders that a file may add to `sys.path`: those around it, and those that it names."""
    bases = [folder, folder.parent, Path.cwd()]
    named = (base / name for name in _STRING.findall(source) for base in bases)
    return bases + list(filter(os.path.isdir, named))  # pathlib raises if a text is too long for a path


def _own_folders(search: list[Path]) -> list[Path]:
    """Leaves out the standard library and installed packages."""
    folders = dict.fromkeys(twin for folder in search for twin in with_original(folder))
    return [
        folder
        for folder in folders
        if os.access(folder, os.X_OK)
        and {"site-packages", "dist-packages", "lib-dynload"}.isdisjoint(folder.parts)
        and not (folder / "os.py").is_file()
    ]


def _find(module: str, folders: list[Path]) -> Iterator[Path]:
    """Gives the file of each package on the way to a module, and the module's own."""
    parts = [part for part in module.split(".") if part]
    if parts[:1] == ["ocrlab"]:
        return
    for depth in range(1, len(parts) + 1):
        for stem in (folder.joinpath(*parts[:depth]) for folder in folders):
            candidates = [stem / "__init__.py", stem.with_suffix(".py")]
            if files := list(filter(os.path.isfile, candidates)) or sorted(
                stem.parent.glob(f"{stem.name}.*so")
            ):
                yield files[0]
                break
