"""The manual's links, and its guides as a new user follows them. In CI they run on a wheel."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image
from ruamel.yaml import YAML
from support.commands import run
from support.needs import REPO, needs, needs_font
from support.workbooks import workbook

from ocrlab.params import read_yaml

PAGES = sorted([*REPO.glob("*.md"), *REPO.glob("docs/*.md")])
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
DEMO = REPO / "data/demo"
one_install = pytest.mark.xdist_group("wheel")


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_and_anchor_resolves(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not resolves(link, page)] == []


def test_every_page_that_the_product_names_exists():
    files = [REPO / "params.yaml", *REPO.glob("experiments/*"), *DEMO.rglob("*.yaml")]
    files += [file for file in (REPO / "src").rglob("*") if file.suffix in (".py", ".toml", ".yaml")]
    named = {name for file in files for name in re.findall(r"docs/[\w-]+\.md", file.read_text("utf-8"))}
    assert named and [name for name in named if not (REPO / name).exists()] == []


def test_the_readmes_have_the_same_examples_and_list_every_page():
    english, chinese = ((REPO / name).read_text("utf-8") for name in ("README.md", "README.zh-TW.md"))
    assert BLOCK.findall(re.sub(" +# .*", "", english)) == BLOCK.findall(re.sub(" +# .*", "", chinese))
    for readme in (english, chinese):
        assert [page.name for page in REPO.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The folder with `ocrlab` and `dvc`: in CI, that of an empty environment that got the wheel."""
    if not os.environ.get("CI"):
        return Path(sys.executable).parent
    folder, uv = tmp_path_factory.mktemp("wheel"), shutil.which("uv", path=Path(sys.executable).parent)
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, REPO)
    run(uv, "venv", "--python", sys.executable, venv := folder / "venv")
    run(uv, "pip", "install", "--python", venv, "-c", REPO / "requirements.txt", *folder.glob("*.whl"))
    return venv / "bin"


@pytest.fixture
def installed(programs, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # uv compiles nothing when it installs
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    return programs


def merge(into, changes):
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(into.get(key), dict):
            merge(into[key], value)
        else:
            into[key] = value


def save(path, text):
    """Writes a new file, or adds the block's keys to one that is there."""
    if not path.exists():
        path.write_text(text, encoding="utf-8")
        return
    merge(content := YAML().load(path), YAML().load(text))
    YAML().dump(content, path)


def words_of(output):
    """Figures and hashes vary with the machine, and a table's widths with them."""
    lines = (re.sub(r"\b[0-9a-f]{8,}\b|[\d\W]", " ", line).split() for line in output.splitlines())
    return [" ".join(words) for words in lines if words]


def pull(tag, server):
    server.digests[tag] = "c" * 64
    for labels in Path.cwd().parent.rglob("labels.tsv"):
        for line in labels.read_text("utf-8").splitlines():
            image, label = line.split("\t")
            server.labels[(labels.parent / image).read_bytes()] = label


def follow(guide, server):
    """Does what a guide's blocks say, and checks the output that it shows. Returns the commands."""
    top, commands = Path.cwd(), []
    for language, text in BLOCK.findall((REPO / "docs" / guide).read_text("utf-8")):
        if language == "yaml":
            save(top / re.match(r"# (\S+)", text)[1], text)
            continue
        assert language in ("sh", "console")
        for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:] or text.splitlines():
            command, _, shown = step.partition("\n")
            commands.append(command)
            match shlex.split(command, comments=True):
                case ["cd", folder]:
                    os.chdir(folder)
                case ["ollama", "pull", tag]:
                    pull(tag, server)
                case _:
                    done = run("sh", "-c", command, check=False)
                    assert done.returncode == int("Verdict: fail" in shown), done.stdout + done.stderr
                    printed = words_of(done.stdout)
                    assert [line for line in words_of(shown) if line not in printed] == [], done.stdout
    return commands


@one_install
@needs_font
def test_the_guide_to_comparing_models(installed, server):
    assert len(follow("compare-models.md", server)) > 8
    assert json.loads(Path("metrics/metrics.json").read_text())["my_data"]["gemma4-e4b"]["em"] == 1
    assert not run("git", "status", "--porcelain").stdout


@one_install
def test_the_guide_to_accepting_a_system(installed, server):
    """The reader brings the files. Here they are the demo's leases, with the guide's own table."""
    table = re.findall(r"^\| (.+) \|$", (REPO / "docs/acceptance.md").read_text("utf-8"), re.MULTILINE)
    rows = [row.split(" | ") for row in table]
    Path("scans").mkdir()
    for name, *_ in rows[1:]:
        Image.open(DEMO / f"names/images/00{name[-2:]}.jpg").save(f"scans/{name}.pdf")
    shutil.copytree("scans", "inbox")
    workbook("scans/labels.xlsx", rows)
    shutil.copy(DEMO / "names/known_names.txt", "scans/customers.txt")
    assert len(follow("acceptance.md", server)) > 6
    assert "lease-" in Path("data/review.csv").read_text("utf-8")


@one_install
def test_the_guide_to_ablations(installed, server):
    assert len(follow("ablation.md", server)) > 6
    assert read_yaml(Path("params.yaml"))["benchmarks"]["demo_words"]["layout"] == "page"


@one_install
@pytest.mark.service
@needs(os.environ.get("CI"), "CI=true, since it installs every dependency anew")
def test_the_wheel_runs_the_demos_in_an_empty_environment(installed):
    assert str(installed.parent) in run("python", "-c", "import ocrlab; print(ocrlab.__file__)").stdout
    run("ocrlab", "init", folder := Path("我的 工作區"))
    params = folder / "params.yaml"
    params.write_bytes(params.read_bytes().replace(b"\n  limit: ", b"\n  limit: 2 ", 1))
    run("dvc", "repro", cwd=folder)
    metrics = json.loads((folder / "metrics/metrics.json").read_text())
    assert set(metrics) == set(read_yaml(REPO / "params.yaml")["run"]["benchmarks"])
    assert (folder / "experiments/study.yaml").is_file()
