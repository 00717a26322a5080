"""What is timed. Each case prints one table."""

import sys
from argparse import Namespace
from itertools import cycle, islice
from pathlib import Path

import inputs
from bench import bench, elapsed, slowed
from measure import Cost, beside, heading, row, timed
from PIL import Image
from run import REPO

# The official scorers' CPU seconds, as recorded with the reference cases. The second of a pair is with
# the time-saving switches.
_OMNIDOCBENCH_SECONDS = {"model_olmocr2": (62, 45), "wide_olmocr2": (159, 30)}
_OLMOCR_SECONDS = 137


def demo(folder: Path, given: Namespace) -> None:
    heading("The demo, with RapidOCR")
    timed("`ocrlab --help`", "ocrlab", "--help", cwd=folder)
    timed("`ocrlab init`", "ocrlab", "init", "demo", cwd=folder)
    folder /= "demo"
    timed("first `dvc repro`", "dvc", "repro", cwd=folder, stages=True)
    timed("`dvc repro`, nothing to do", "dvc", "repro", cwd=folder)
    timed(
        "`dvc exp run`, another scorer",
        "dvc",
        "exp",
        "run",
        "-S",
        "benchmarks.demo_words.scorer=lenient",
        cwd=folder,
    )
    timed(
        "`ocrlab guard`, 24 documents", "ocrlab", "guard", "data/demo/names/images", cwd=folder, verdict=True
    )
    timed("`ocrlab ablate`, 3 variants", "ocrlab", "ablate", "experiments/embedded.yaml", cwd=folder)
    timed(
        "`ocrlab synth`, 500 documents",
        "ocrlab",
        "synth",
        "made",
        "--task",
        "names",
        "--count",
        500,
        cwd=folder,
    )


def crops(folder: Path, given: Namespace) -> None:
    _one_task(folder, inputs.crops(folder / "crops", 3706 * given.scale, given.seed), "crops", given)


def documents(folder: Path, given: Namespace) -> None:
    _one_task(
        folder, inputs.documents(folder / "documents", 500 * given.scale, given.seed), "documents", given
    )


def pdf(folder: Path, given: Namespace) -> None:
    """Times the stages that open a PDF. Its pages are the demo's scans, each stored apart."""
    heading("One PDF of 1,000 scanned pages")
    scans = [Image.open(file) for file in sorted((REPO / "data/demo/names/images").iterdir())]
    first, *others = islice(cycle(scans), 1000)
    first.save(folder / "a.pdf", save_all=True, append_images=others)
    (folder / "labels.csv").write_text("image,text\na.pdf,x\n")
    timed("`ocrlab init`", "ocrlab", "init", "lab", "--data", "labels.csv", cwd=folder)
    timed("`dvc repro fingerprint`", "dvc", "repro", "fingerprint", cwd=folder / "lab", stages=True)


def pages(folder: Path, given: Namespace) -> None:
    _one_task(folder, inputs.pages(folder / "pages", 1651 * given.scale, given.reference), "pages", given)


def _one_task(folder: Path, data: inputs.DataSet, noun: str, given: Namespace) -> None:
    heading(f"{len(data.images):,} {noun}, one model")
    with bench(folder / "workspace", {noun: data}) as workspace:
        timed("`dvc repro`", "dvc", "repro", cwd=workspace.root, stages=True)
        timed("`dvc repro`, nothing to do", "dvc", "repro", cwd=workspace.root)
        timed("`ocrlab export`", "ocrlab", "export", "samples.csv", cwd=workspace.root)
    if data.task != "pages" or given.scale == 1:
        answers = data.write_answers(folder / "answers.jsonl", given.seed)
        timed(
            "`ocrlab score`",
            "ocrlab",
            "score",
            data.labels,
            answers,
            "--task",
            data.task,
            "--no-cdm",
            cwd=folder,
        )


def study(folder: Path, given: Namespace) -> None:
    heading("9 models on 3,706 crops, 24 documents and 10 pages")
    sets = {
        "crops": inputs.crops(folder / "crops", 3706, given.seed),
        "documents": inputs.documents(folder / "documents", 24, given.seed),
        "pages": inputs.pages(folder / "pages", 10, given.reference),
    }
    with bench(folder / "workspace", sets, models=9) as workspace:
        root = workspace.root
        timed("`dvc repro`", "dvc", "repro", cwd=root, stages=True)
        timed("`dvc repro`, nothing to do", "dvc", "repro", cwd=root, stages=True)
        timed("`ocrlab compare`, one pair", "ocrlab", "compare", "m0", "m1", cwd=root)
        timed(
            "`ocrlab compare`, 36 pairs on the crops", "ocrlab", "compare", "--benchmark", "crops", cwd=root
        )
        timed("`ocrlab report`", "ocrlab", "report", "again.html", cwd=root)
        for command in ("leaderboard", "sensitivity", "check", "status", "retry"):
            timed(f"`ocrlab {command}`", "ocrlab", command, cwd=root, verdict=True)
        print(f"\nThe report takes {(root / 'again.html').stat().st_size / 1e6:.1f} MB.")


def official(folder: Path, given: Namespace) -> None:
    heading("`ocrlab score --task pages` on the official evaluator's reference cases")
    score = ("ocrlab", "score", "--task", "pages")
    took = {}
    for case, truth, more in (("model_olmocr2", "core", ()), ("wide_olmocr2", "wide", ("--no-cdm",))):
        answers = inputs.reference_case(folder, given.reference, case)
        labels = given.reference / f"gt/{truth}.json"
        took[case] = timed(" ".join([case, *more]), *score, labels, answers, *more, cwd=folder).cpu
    loops = inputs.long_loops(folder, given.reference)
    costs = {name: timed(None, *score, *files, cwd=folder) for name, files in loops.items()}
    slowest = max(costs, key=lambda name: costs[name].cpu)
    row(f"the slowest looping page ({slowest})", costs[slowest])
    print()
    for case, (plain, quick) in _OMNIDOCBENCH_SECONDS.items():
        beside(f"{case}, CPU s", took[case], "the official evaluator", plain, target=25)
        beside(f"{case}, CPU s", took[case], "with its time-saving switches", quick)


def olmocr(folder: Path, given: Namespace) -> None:
    from support.olmocr_cases import write_reference

    heading("`ocrlab score --task olmocr` on `generated_2`")
    total = Cost()
    for candidate in write_reference(given.reference.with_name("olmocr-bench") / "generated_2", folder):
        total += timed(candidate.name, "ocrlab", "score", folder, candidate, "--task", "olmocr", cwd=folder)
    print()
    beside("All three, CPU s", total.cpu, "the official scorer", _OLMOCR_SECONDS, target=25)


def slots(folder: Path, given: Namespace) -> None:
    count, seconds = 16, 0.2
    heading(f"A server with {count} slots and {seconds * 1000:.0f} ms an answer")
    with bench(
        folder / "workspace", {"crops": inputs.crops(folder / "crops", 1600, given.seed)}
    ) as workspace:
        spans = []
        workspace.server.answer = slowed(count, seconds, spans)
        workspace.set({"run.concurrency": count})
        timed("`dvc repro`, 1,600 crops", "dvc", "repro", cwd=workspace.root)
    busy = sum(end - start for start, end in spans) / (count * elapsed(spans))
    print(f"\nFrom the first request to the last, the slots were {busy:.1%} busy.")


def library(folder: Path, given: Namespace) -> None:
    print("\n### The library, after start-up\n", flush=True)
    timed(None, sys.executable, Path(__file__).with_name("library.py"), given.seed, given.scale, cwd=folder)
    print((folder / "library.md").read_text())
