"""Finds the user's files that a command line names or runs, so that an edit can be noticed."""

# ruff: noqa: PTH110, PTH113 (pathlib raises if an argument is too long for a path)

import os
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from os.path import exists, isfile
from pathlib import Path

from ocrlab import workspace
from ocrlab._util.user_code import imported_files, module_files, read_source

_MODULE = re.compile(r"(?<!\S)-[a-zA-Z]?m\s*([\w.]+)")
_SHELL_CALL = re.compile(r"(?:\S*/)?(?:ba|da|z)?sh -[a-z]*c")
_CD = re.compile(r"\bcd\s+([\w./-]+)")
_SCRIPT = re.compile(r"(?<![\w./-])[\w./-]+\.(?:py|sh)\b")


def paths_in(words: list[str]) -> list[Path]:
    names = []
    for word in words:
        value = word.split("=", 1)[-1]
        names += [word, value, *(part.partition(":")[0].removeprefix("@") for part in value.split(","))]
    return [path for name in names if name and (path := _existing(name))]


def shell_words(command: list[str]) -> list[str]:
    """Lists the relative names in the line after `sh -c`, less the files that it writes to."""
    words = [""]
    for shell, option, line in zip(command, command[1:], command[2:], strict=False):
        if _SHELL_CALL.fullmatch(f"{shell} {option}"):
            lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            with suppress(ValueError):  # the shell itself will report an open quote
                words.extend(lexer)
    written = {word for before, word in pairwise(words) if ">" in before}
    return [word for word in words if word not in written and not word.startswith("/")]


def walk(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    """Gives a folder's files, less hidden ones, bytecode and virtual environments. It follows links."""
    seen = set(skipped)
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        if real in seen or "pyvenv.cfg" in names:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__pycache__")))
        for name in names:
            file = Path(parent, name)
            if not name.startswith(".") and real / name not in skipped and _is_readable(file):
                yield file


def code_files(command: list[str], python_path: Callable[[list[str]], list[str]]) -> list[Path]:
    """Lists the user's code that a command runs, through shell scripts too, and all that it imports.

    `python_path` says where the Python that some words start would import from.
    """
    shell = " ".join(command)  # grows by each shell script and each script's first line
    python = [(word, Path.cwd()) for word in command if "import" in word]  # as in `python -c`
    unread = [Path(word).resolve() for word in command if _is_readable(Path(word))]
    unread += _scripts_in(shell, Path.cwd())
    files: list[Path] = []
    while unread:
        if (script := unread.pop()) in files:
            continue
        first_line = shebang(script)
        if script.suffix == ".py" or "python" in first_line:
            files.append(script)
            python.append((read_source(script), script.parent))
            shell += f"\n{first_line.removeprefix('#!')}"
        elif script.suffix == ".sh" or re.search(r"sh\b", first_line):
            files.append(script)
            source = re.sub(r"(?m)^\s*#.*", "", read_source(script))
            unread += _scripts_in(source, script.parent)
            shell += f"\n{source}"
    path = python_path(shell.split())
    for source, folder in python:
        files += imported_files(source, folder, path)
    for module in _MODULE.findall(shell):
        files += module_files(f"{module}.__main__", path)
    return list(dict.fromkeys(files))


def _scripts_in(line: str, folder: Path) -> list[Path]:
    """Lists the scripts that a shell's text names. `$HERE/ocr.py` is taken to lie in `folder`."""
    places = ["", f"{folder}/", *(f"{entered}/" for entered in _CD.findall(line))]
    found = ([_existing(place + name) for place in places] for name in _SCRIPT.findall(line))
    paths = (next(filter(None, choices), None) for choices in found)
    return [path for path in paths if path and _is_readable(path)]


def _is_readable(path: Path) -> bool:
    return isfile(path) and os.access(path, os.R_OK)


def shebang(program: Path) -> str:
    """Returns a script's first line. It is empty for any other file."""
    with program.open("rb") as file:
        line = file.readline(256)
    return line.decode(errors="replace") if line.startswith(b"#!") else ""


def _existing(name: str) -> Path | None:
    return next((Path(path).resolve() for path in (name, workspace.root() / name) if exists(path)), None)
