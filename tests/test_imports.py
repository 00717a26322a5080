"""Imports point one way, as docs/architecture.md says."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from support.needs import REPO

import ocrlab

PACKAGE = Path(ocrlab.__file__).parent
# Each imports only from the rows below its own.
ROWS = [
    "__main__ __init__",
    "cli",
    "stages api",
    "report",
    "analysis",
    "pipeline",
    "evaluator guards",
    "inference",
    "params",
    "backends",
    "tasks",
    "data",
    "records",
    "scoring notices",
    "_util",
    "errors workspace",
    "__version__",
]
DEPTH = {name: depth for depth, row in enumerate(ROWS) for name in row.split()}

# All that scoring may import. Anything else must be added here on purpose, whatever it is called.
PURE = """
    bisect collections contextlib dataclasses datetime decimal enum functools heapq html itertools json math
    operator re
    statistics string struct typing unicodedata zlib jiwer lxml numpy opencc pylatexenc rapidfuzz scipy
    ocrlab.errors ocrlab.scoring
"""
ALSO_ALLOWED = {
    "names/overrules.py": "ocrlab._util.hashing",
    "postprocess.py": "ocrlab._util.own_step",
    "explain.py": "importlib.util.find_spec pathlib",  # to read its tables
    "pages/normalise.py": "logging",  # to silence pylatexenc
    "olmocr/katex.py": "importlib.metadata importlib.util.find_spec pathlib quickjs",  # to load KaTeX
    "olmocr/kinds.py": "msgspec",
    "olmocr/layout.py": "pathlib",  # to read its widths
    "olmocr/tables.py": "bs4",
    "olmocr/text.py": "fuzzysearch",
    "names/letters.py": "sys",
    # CDM runs TeX in a temporary folder, and reads its fonts.
    "pages/cdm/tex.py": "os pathlib shutil signal subprocess",
    "pages/cdm/typeset.py": "concurrent.futures.ThreadPoolExecutor os pathlib secrets tempfile",
    "pages/cdm/dvi.py": "pathlib",
}
IMPURE_BUILTINS = {"__import__", "eval", "exec", "input", "open", "print"}
WATCHED_SCORING = """
import os, sys
from ocrlab.scoring.explain import explain
from ocrlab.scoring.pages.page import score_page
from ocrlab.scoring.prediction import predict
from ocrlab.scoring.text import score_text

def report_effects(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event.startswith(("sqlite3.", "socket.", "subprocess.", "os.fork", "os.mkdir")):
        print(event, arguments)

sys.addaudithook(report_effects)
blocks = [
    {"category_type": "text_block", "order": 1, "text": "Some words."},
    {"category_type": "table", "order": 2, "html": "<table><tr><td>1</td></tr></table>"},
    {"category_type": "equation_isolated", "order": 3, "latex": "$$x+1$$"},
]
score_page({"layout_dets": blocks}, "Some word <table><tr><td>2</td></tr></table> $$x-1$$")
score_text("王玉", predict("王王", "王玉", "aligned")["prediction"])
explain("王玉", "王雨")
"""


def imported(file):
    """Full names, from inside functions too."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_each_package_imports_only_from_those_below_it():
    upward = set()
    for file in PACKAGE.rglob("*.py"):
        own = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        used = {name.split(".")[1] for name in imported(file) if name.startswith("ocrlab.")} - {own}
        upward |= {(file.relative_to(PACKAGE).as_posix(), it) for it in used if DEPTH[it] <= DEPTH[own]}
    assert not upward


def test_scoring_imports_only_what_computes():
    files = list((PACKAGE / "scoring").rglob("*.py"))
    assert files
    for file in files:
        own = file.relative_to(PACKAGE / "scoring").as_posix()
        allowed = tuple(f"{name}." for name in f"{PURE} {ALSO_ALLOWED.get(own, '')}".split())
        assert not [name for name in imported(file) if not f"{name}.".startswith(allowed)], own
        names = {node.id for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.Name)}
        assert not names & IMPURE_BUILTINS, own


def test_scoring_prints_nothing_writes_no_file_and_starts_no_process():
    run = subprocess.run([sys.executable, "-B", "-c", WATCHED_SCORING], capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")


def test_every_imported_package_is_declared():
    def plain(name):
        return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", name)[0]).lower()

    project = tomllib.loads((REPO / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    declared = set(map(plain, project["dependencies"] + extras["ray"] + extras["olmocr"]))
    tops = {name.split(".")[0] for file in PACKAGE.rglob("*.py") for name in imported(file)}
    providers = packages_distributions()
    outside = tops - sys.stdlib_module_names - {"ocrlab"}
    assert not {top for top in outside if not declared & set(map(plain, providers.get(top, [top])))}


def test_one_module_uses_dvc_as_a_library_and_none_patches():
    def importers(*packages):
        files = PACKAGE.rglob("*.py")
        return [it.name for it in files if any(name.split(".")[0] in packages for name in imported(it))]

    assert importers("dvc", "dvc_data") == ["dvc_repo.py"] and importers("unittest") == []
