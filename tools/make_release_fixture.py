"""Runs a released ocrlab on a tiny workspace, and packs what it stored for the tests of releases.

git worktree add ../release 73f7996
python tools/make_release_fixture.py ../release tests/pipeline/format-1.tar.xz
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from PIL import Image
from ruamel.yaml import YAML

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.server import Response, ScriptedServer

# The store records where it was written, so the place is a neutral one.
PLACE = Path("/tmp/ocrlab-fixture")
WORDS = ["牛肉麵", "藥局", "中山北路", "停車場"]
NAMES = ["王建國", "李美玲"]
TABLE = "<table><tr><td>茶</td><td>2</td></tr></table>"
ENGINE = '#!/bin/sh\necho asked >> engine.log\ncksum < "$1"\n'


def main(release: Path, archive: Path) -> None:
    PLACE.mkdir()
    try:
        with ScriptedServer() as server:
            os.environ.update(_environment(release, server.url))
            _run("python", "-m", "ocrlab", "init", PLACE / "workspace")
            os.chdir(PLACE / "workspace")
            _set_up(server)
            _make_history()
        _pack(archive)
    finally:
        shutil.rmtree(PLACE)


def _environment(release: Path, server: str) -> dict[str, str]:
    person = {"NAME": "ocrlab", "EMAIL": "ocrlab@localhost"}
    return {
        "PYTHONPATH": str(release / "src"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "OLLAMA_HOST": server,
        "LOGNAME": "ocrlab",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "DVC_SITE_CACHE_DIR": str(PLACE / "site"),
        **{f"GIT_{role}_{key}": person[key] for role in ("AUTHOR", "COMMITTER") for key in person},
    }


def _set_up(server: ScriptedServer) -> None:
    """Replaces the demos by three tiny benchmarks, and lists a model of each kind."""
    for folder in (".git", "data/demo", "experiments"):
        shutil.rmtree(folder)
    (data := Path("data/mine")).mkdir()
    texts = {f"word{number}.png": word for number, word in enumerate(WORDS)}
    texts |= {f"form{number}.png": f"甲方：{name}" for number, name in enumerate(NAMES)}
    texts["page.png"] = f"# 標題\n\n{TABLE}"
    for shade, (name, text) in enumerate(texts.items()):
        Image.new("RGB", (64, 32), (shade, 0, 0)).save(data / name)
        server.labels[(data / name).read_bytes()] = text
    server.answer, server.gpu_share = _answer, 0.5
    forms = [
        {"image": image, "text": texts[image], "fields": [{"name": "a", "kind": "person", "value": name}]}
        for image, name in zip(("form0.png", "form1.png"), NAMES, strict=True)
    ]
    title = {"category_type": "title", "text": "標題", "order": 1, "anno_id": 1}
    table = {"category_type": "table", "html": TABLE, "order": 2, "anno_id": 2}
    files = {
        "words.tsv": "".join(f"word{number}.png\t{word}\n" for number, word in enumerate(WORDS)),
        "names.json": json.dumps(forms),
        "pages.json": json.dumps([{"page_info": {"image_path": "page.png"}, "layout_dets": [title, table]}]),
        "answers.json": json.dumps([{"image": name, "text": texts[name]} for name in list(texts)[1:]]),
        "template.yaml": "contract: {a: {after: 甲方}}\n",
        "known.txt": "\n".join(NAMES),
    }
    for name, content in files.items():
        (data / name).write_text(content, encoding="utf-8")
    Path("engine.sh").write_text(ENGINE)

    params = YAML().load(Path("params.yaml"))
    demos = params["benchmarks"]
    params["benchmarks"] = {
        name: demos[f"demo_{name}"] | {"source": {"path": f"{data}/{file}"}}
        for name, file in {"words": "words.tsv", "names": "names.json", "pages": "pages.json"}.items()
    }
    guards = {"template": f"{data}/template.yaml", "known_names": f"{data}/known.txt"}
    params["benchmarks"]["names"]["guards"] = guards
    params["models"] = {
        "vlm": {"backend": "ollama", "tag": "vlm"},
        "engine": {
            "backend": "command",
            "command": ["sh", "engine.sh", "{image}"],
            "version_command": ["echo", "engine 1"],
        },
        "vendor": {"backend": "files", "path": f"{data}/answers.json"},
    }
    params["run"].update(benchmarks=list(params["benchmarks"]), models=list(params["models"]))
    YAML().dump(params, Path("params.yaml"))


def _answer(label: str, body: dict) -> str | Response:
    if label == WORDS[-1]:
        return Response(400, {"error": "bad image"})
    text = label.replace("國", "華")
    return text[:-1] if body["options"]["repeat_penalty"] > 1.5 else text


def _make_history() -> None:
    """Commits two runs, with an experiment on the second."""
    _run("git", "init", "--initial-branch=main", "--template=")
    _commit("Start a workspace")
    _run("dvc", "repro")
    _commit("Record a run")
    params = YAML().load(Path("params.yaml"))
    params["benchmarks"]["words"]["scorer"] = "lenient"
    YAML().dump(params, Path("params.yaml"))
    _run("dvc", "repro")
    _commit("Score leniently")
    _run("dvc", "exp", "run", "--temp", "--name", "harsh", "-S", "ollama.repeat_penalty=1.6")
    _run("git", "reflog", "expire", "--expire=all", "--all")
    _run("git", "gc", "--prune=now")


def _commit(message: str) -> None:
    _run("git", "add", "--all")
    _run("git", "commit", "--message", message)


def _pack(archive: Path) -> None:
    """Leaves out what is made again unasked, and the owner of each file."""
    left_out = ("./.dvc/tmp", "./.store/cache", "./.git/logs", "./.git/FETCH_HEAD", "./engine.log")

    def keep(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        return None if member.name in left_out else member

    with tarfile.open(archive, "w:xz") as packed:
        packed.add(".", filter=keep)


def _run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, stdin=subprocess.DEVNULL)


if __name__ == "__main__":
    main(*(Path(word).resolve() for word in sys.argv[1:]))
