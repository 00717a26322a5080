"""A small workspace for pipeline tests."""

import hashlib
import json
import re
from importlib import import_module
from itertools import product
from pathlib import Path

from PIL import Image
from ruamel.yaml import YAML
from support.commands import run

from ocrlab.params import read_yaml
from ocrlab.pipeline.scaffold import make_workspace

WORDS = ["牛肉麵", "藥局", "中山北路", "停車場", "168巷", "臺灣大道"]


def run_stages(root, until=None):
    """Every stage of dvc.yaml, in this process: quick, for tests that are not about DVC itself."""
    listed = read_yaml(root / "params.yaml")["run"]
    for name, stage in read_yaml(root / "dvc.yaml")["stages"].items():
        axes = ["benchmarks", "models"] if "matrix" in stage else ["benchmarks"] if "foreach" in stage else []
        for arguments in product(*(listed[axis] for axis in axes)):
            import_module(f"ocrlab.stages.{name}").run(*arguments)
        if name == "infer" and (root / "dvc.lock").exists():
            _record_exports(root)
        if name == until:
            return


def _record_exports(root):
    """As DVC would: scores are refused if dvc.lock records other answers."""
    lock = YAML().load(root / "dvc.lock")
    for name, stage in lock["stages"].items():
        if name.startswith("infer@") and (export := root / stage["outs"][0]["path"]).exists():
            stage["outs"][0]["md5"] = hashlib.md5(export.read_bytes()).hexdigest()
    YAML().dump(lock, root / "dvc.lock")


class Workspace:
    def __init__(self, root, server):
        self.root, self.server = root, server
        make_workspace(root)
        words = read_yaml(root / "params.yaml")["benchmarks"]["demo_words"] | {"postprocess": "none"}
        self.set(
            {
                "benchmarks.words": words | {"source": {"path": str(self.add_images("words", WORDS))}},
                "models.vlm": {"backend": "ollama", "tag": "vlm"},
                "models.other": {"backend": "ollama", "tag": "other"},
                "run.benchmarks": ["words"],
                "run.models": ["vlm"],
            }
        )

    def add_images(self, name, labels):
        """A distinct image per label, known to the server, in a folder that git ignores."""
        (folder := self.root / "data" / name).mkdir(parents=True, exist_ok=True)
        for number, label in enumerate(labels):
            colour = tuple(len(self.server.labels).to_bytes(3, "big"))
            Image.new("RGB", (64, 32), colour).save(file := folder / f"{number}.png")
            self.server.labels[file.read_bytes()] = label
        lines = "".join(f"{number}.png\t{label}\n" for number, label in enumerate(labels))
        (folder / "labels.tsv").write_text(lines, encoding="utf-8")
        return Path("data", name, "labels.tsv")

    def set(self, changes):
        """Edit params.yaml, by dotted keys."""
        params = YAML().load(self.root / "params.yaml")
        for dotted, value in changes.items():
            *parents, key = dotted.split(".")
            section = params
            for parent in parents:
                section = section[parent]
            section[key] = value
        YAML().dump(params, self.root / "params.yaml")

    def run_stages(self, until=None):
        run_stages(self.root, until)

    def dvc(self, *arguments, check=True):
        return run("dvc", *arguments, cwd=self.root, check=check)

    def stages_run_by(self, *arguments):
        return re.findall(r"Running stage '(.+)'", self.dvc(*arguments).stdout)

    def git(self, *arguments):
        return run("git", *arguments, cwd=self.root).stdout

    def commit(self, message="Record a run"):
        self.git("add", "-A")
        self.git("commit", "-m", message)

    def metrics(self):
        return json.loads((self.root / "metrics/metrics.json").read_text())
