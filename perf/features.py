"""Times each kind of input through the command, the Python API and the pipeline, with answers on file."""

import json
import sys
from argparse import Namespace
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from random import Random

import inputs
from formats import LOC
from measure import timed
from openpyxl import Workbook
from PIL import Image
from ruamel.yaml import YAML
from support.olmocr_cases import write_files
from support.pdfs import bars

from ocrlab._util.files import read_json, read_jsonl, write_jsonl

_SMALL, _PDF_PAGES = 10, 4
_API = "import sys, ocrlab; ocrlab.score(*sys.argv[1:3], field=sys.argv[3:]).samples"


@dataclass(frozen=True)
class Files:
    labels: Path
    answers: Path
    fields: list[str] = field(default_factory=list)
    entry: dict = field(default_factory=dict)  # changes to the benchmark that `init` writes


def features(folder: Path, given: Namespace) -> None:
    print("\n### Each kind of input, in CPU seconds\n")
    print("| what | `ocrlab score` | `ocrlab.score(…).samples` | `dvc repro` | its slowest stage |")
    print("|---|--:|--:|--:|---|", flush=True)
    for noun, (make, usual) in _FEATURES.items():
        for count in (_SMALL, usual) if given.scale == 1 else (usual * given.scale,):
            (own := folder / f"{make.__name__}{count}").mkdir()
            print(f"| {count:,} {noun} | {_measure(own, make(own / 'data', count, given))} |", flush=True)


def _measure(folder: Path, files: Files) -> str:
    options = [f"--field={it}" for it in files.fields]
    command = timed(None, "ocrlab", "score", files.labels, files.answers, *options, cwd=folder)
    api = timed(None, sys.executable, "-c", _API, files.labels, files.answers, *files.fields, cwd=folder)
    timed(None, "ocrlab", "init", "lab", "--data", files.labels, *options, cwd=folder)
    params = YAML().load(folder / "lab/params.yaml")
    params["models"]["stored"] = {"backend": "files", "path": str(files.answers)}
    params["run"]["models"] = ["stored"]
    params["benchmarks"]["my_data"].update(files.entry)
    YAML().dump(params, folder / "lab/params.yaml")
    pipeline = timed(None, "dvc", "repro", cwd=folder / "lab", stages=True)
    stage, cost = max(pipeline.stages.items(), key=lambda it: it[1].cpu)
    return f"{command.cpu:.2f} | {api.cpu:.2f} | {pipeline.cpu:.1f} | {stage}, {cost.cpu:.1f}"


def _workbook(folder: Path, count: int, given: Namespace) -> Files:
    data = inputs.crops(folder, count, given.seed)
    labels = _as_workbook(folder, list(read_jsonl(data.labels)))
    return Files(labels, data.write_answers(folder / "answers.jsonl", given.seed))


def _field_values(folder: Path, count: int, given: Namespace) -> Files:
    """With no transcription, each value has to be found in the answer."""
    data = inputs.documents(folder, count, given.seed)
    kinds, rows = {}, []
    for label in read_jsonl(data.labels):
        kinds |= {it["name"]: it["kind"] for it in label["fields"]}
        rows.append({"image": label["image"]} | {it["name"]: it["value"] for it in label["fields"]})
    answers = data.write_answers(folder / "answers.jsonl", given.seed)
    return Files(_as_workbook(folder, rows), answers, [f"{name}={kind}" for name, kind in kinds.items()])


def _as_workbook(folder: Path, rows: list[dict]) -> Path:
    book, header = Workbook(), list(dict.fromkeys(key for row in rows for key in row))
    for cells in (header, *([row.get(key) for key in header] for row in rows)):
        book.active.append(cells)
    book.save(folder / "labels.xlsx")
    return folder / "labels.xlsx"


def _doctags(folder: Path, count: int, given: Namespace) -> Files:
    data = inputs.documents(folder, count, given.seed)
    rows = list(read_jsonl(answers := data.write_answers(folder / "answers.jsonl", given.seed)))
    for row in rows:
        row["text"] = "<doctag>" + "".join(f"<text>{LOC}{line}</text>\n" for line in row["text"].split())
    write_jsonl(answers, rows)
    return Files(data.labels, answers)


def _pdfs(folder: Path, count: int, given: Namespace) -> Files:
    data = inputs.documents(folder, count, given.seed)
    scans = cycle(map(Image.open, data.images.values()))
    for file in data.images.values():
        first, *others = islice(scans, _PDF_PAGES)
        first.save(file.with_suffix(".pdf"), save_all=True, append_images=others)
    for file in (data.labels, answers := data.write_answers(folder / "answers.jsonl", given.seed)):
        write_jsonl(file, [row | {"image": row["image"].replace(".jpg", ".pdf")} for row in read_jsonl(file)])
    return Files(data.labels, answers)


def _questions(folder: Path, count: int, given: Namespace) -> Files:
    data = inputs.crops(folder, count, given.seed)
    rows = [
        {"image": row["image"], "question": "What does it say?", "answers": [row["text"], row["text"][::-1]]}
        for row in read_jsonl(data.labels)
    ]
    write_jsonl(data.labels, rows)
    return Files(data.labels, data.write_answers(folder / "answers.jsonl", given.seed))


def _olmocr(folder: Path, count: int, given: Namespace) -> Files:
    """Repeats the reference case's PDFs, with their tests and answers. They are drawn small."""
    case = given.reference.with_name("olmocr-bench") / "generated_2"
    pages, answers = read_json(case / "pdfs.json"), read_json(case / "candidates/perturbed.json")
    tests = [(file.name, test) for file in case.glob("*.jsonl") for test in read_jsonl(file)]
    names, groups = Random(given.seed).sample(list(pages), len(pages)), defaultdict(list)
    for number, name in enumerate(islice(cycle(names), count)):
        write_files(folder / "pdfs", {f"{number}/{name}": bars(pages[name])})
        own = {f"{number}/{it}": text for it, text in answers.items() if it.startswith(f"{name[:-4]}_pg")}
        write_files(folder / "answers", own)
        for group, test in tests:
            if test["pdf"] == name:
                groups[group].append(test | {"pdf": f"{number}/{name}", "id": f"{number}-{test['id']}"})
    write_files(folder, {group: "\n".join(map(json.dumps, rows)) for group, rows in groups.items()})
    return Files(folder, folder / "answers", entry={"pdf_side": 200})


# What makes each kind of input, and its usual count.
_FEATURES = {
    "crops in a workbook": (_workbook, 3706),
    "documents with field values alone": (_field_values, 500),
    "documents in DocTags": (_doctags, 500),
    f"PDFs of {_PDF_PAGES} scanned pages": (_pdfs, 25),
    "questions": (_questions, 1000),
    "PDFs with olmOCR tests": (_olmocr, 555),
}
