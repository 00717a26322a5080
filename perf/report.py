"""The report at the size of the two public benchmarks: time to write and to open, and megabytes."""

import shutil
import time
from argparse import Namespace
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from itertools import cycle
from pathlib import Path
from statistics import median

import inputs
from bench import bench
from measure import timed
from playwright.sync_api import sync_playwright

_OPENINGS = 3


def report(folder: Path, given: Namespace) -> None:
    print("\n### The report\n")
    print("| what | writing, CPU s | opening, CPU s | opening, wall s | MB | pictures left out |")
    print("|---|--:|--:|--:|--:|--:|", flush=True)
    crops = inputs.crops(folder / "crops", 3706, given.seed)
    _use_images(crops, given.reference.parent / "tc-str/sample/TC-STR/images")
    _measure(folder / "nine", crops, "crops", models=9)
    pages = inputs.pages(folder / "pages", 1651, given.reference)
    _use_images(pages, given.reference / "images")
    _measure(folder / "one", pages, "pages", models=1)


def _use_images(data: inputs.DataSet, folder: Path) -> None:
    """The demo's images are too small to fill a report. Bytes after a JPEG's end make each copy distinct."""
    originals = cycle(file.read_bytes() for file in sorted(folder.iterdir()))
    for name, file in data.images.items():
        file.write_bytes(next(originals) + name.encode())


def _measure(root: Path, data: inputs.DataSet, noun: str, models: int) -> None:
    with (
        bench(root, {noun: data}, models) as workspace,
        chdir(root),
        redirect_stdout(StringIO()),
        redirect_stderr(StringIO()),
    ):
        workspace.run_stages(until="evaluate")
    cost = timed(None, "ocrlab", "report", file := root / "report.html", cwd=root)
    cpu, wall, left_out = map(median, zip(*(_open(file) for _ in range(_OPENINGS)), strict=True))
    print(
        f"| {len(data.images):,} {noun}, models: {models} | {cost.cpu:.2f} | {cpu:.2f} | {wall:.2f} "
        f"| {file.stat().st_size / 1e6:.1f} | {left_out:,} |",
        flush=True,
    )


def _open(file: Path) -> tuple[float, float, int]:
    """CPU and wall seconds until a fresh browser has drawn the first samples, and the pictures left out."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, tools = browser.new_page(), browser.new_browser_cdp_session()
        page.wait_for_timeout(5000)  # the browser's own start is not the report's cost

        def cpu() -> float:
            return sum(one["cpuTime"] for one in tools.send("SystemInfo.getProcessInfo")["processInfo"])

        used, start = cpu(), time.perf_counter()
        page.goto(file.as_uri())
        page.wait_for_function("() => document.querySelector('.sample-list img')?.complete")
        page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
        wall, used = time.perf_counter() - start, cpu() - used
        return used, wall, len("".join(page.locator(".left-out pre").all_text_contents()).splitlines())
