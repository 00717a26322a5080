"""Runs the official image once, with the OCF study's settings, and reads its result files.

Its exit status proves nothing, so the files are checked against each other.
"""

import json
import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import isclose, isnan
from pathlib import Path
from statistics import fmean
from tempfile import mkdtemp
from typing import Any

import yaml

from ocrlab import workspace
from ocrlab._util.files import Row, create, read_json, write_json
from ocrlab.errors import UserError
from ocrlab.evaluator.docker import Mount, require_image, run_container
from ocrlab.evaluator.labels import complete_label
from ocrlab.evaluator.records import FIGURES, PREFIX, AnsweredPage, NoResultError, StalledError, StarvedError
from ocrlab.evaluator.result_files import keep_files
from ocrlab.scoring.metric import mean
from ocrlab.scoring.pages.rows import cut_formulas
from ocrlab.scoring.pages.truth import read_truth

_FURTHER_PAGE_SHARE = 1 / 60  # each further page adds this share of the time limit
_SECONDS_PER_FORMULA = 3 * 1.4  # CDM takes about 1.4 s, and a busy machine takes longer
_SIZE = "OmniDocBench's official image is 14 GB to download, and takes 32 GB on disk."
_KILLED = 128 + 9  # as by the kernel, when memory runs out
_STARVED = re.compile("MemoryError|Cannot allocate memory|No space left on device|BrokenProcessPool")
_PYTHON_ERROR = re.compile(r"[\w.]*(?:Error|Exception)\b")
# These save time and change no score: no debug images, and no process for each inline formula.
_SWITCHES = {"CDM_SAVE_VIS": "0", "OMNIDOCBENCH_LATEX_TO_TEXT_TIMEOUT_SEC": "0"}
_KNOWN_BLOCKS = (
    ("text_block", "text", "A page whose answer is right."),
    ("equation_isolated", "latex", "$$\nx^{2}+y^{2}=1\n$$"),
    ("table", "html", "<table><tr><td>one</td><td>two</td></tr></table>"),
)
KNOWN_PAGE = AnsweredPage(
    {
        "page_info": {"image_path": "known.png", "page_attribute": {"language": "english"}},
        "layout_dets": [
            {
                "category_type": kind,
                "anno_id": order,
                "order": order,
                "ignore": False,
                "attribute": {},
                key: text,
            }
            for order, (kind, key, text) in enumerate(_KNOWN_BLOCKS, 1)
        ],
        "extra": {"relation": []},
    },
    "\n\n".join(text for _, _, text in _KNOWN_BLOCKS),
)

_EDITS = {
    "text_edit": "text_block",
    "order_edit": "reading_order",
    "formula_edit": "display_formula",
    "table_edit": "table",
}
_SAMPLE_MEANS = {
    "teds": ("table", "TEDS"),
    "teds_s": ("table", "TEDS_structure_only"),
    "cdm": ("display_formula", "CDM"),
}


@dataclass(frozen=True)
class Evaluator:
    """An evaluator is a Docker image and the settings with which it is run."""

    image: str
    cdm: bool
    timeout: float  # seconds for a container with one page and no formula

    @property
    def config(self) -> Row:
        metrics = {
            "text_block": {"metric": ["Edit_dist"]},
            "display_formula": {
                "metric": ["Edit_dist", "CDM"] if self.cdm else ["Edit_dist"],
                "cdm_workers": 3,
            },
            "table": {"metric": ["TEDS", "Edit_dist"], "teds_workers": 3},
            "reading_order": {"metric": ["Edit_dist"]},
        }
        dataset = {
            "dataset_name": "end2end_dataset",
            "ground_truth": {"data_path": "./gt/OmniDocBench.json"},
            "prediction": {"data_path": "./data_md/predictions"},
            "match_method": "quick_match",
            "match_workers": 1,
            "quick_match_truncated_timeout_sec": 300,
            "match_timeout_sec": 420,
            "timeout_fallback_max_chunk_span": 10,
            "timeout_fallback_order_penalty": 0.1,
        }
        return {"end2end_eval": {"metrics": metrics, "dataset": dataset}}

    def check(self) -> None:
        """Check that the image scores a right answer as right. A broken TeX gives CDM 0 and no error."""
        try:
            require_image(self.image, _SIZE)
            [row] = self.score([KNOWN_PAGE])
            wanted = {"text_edit": 0, "teds": 1, "cdm": 1 if self.cdm else None}
            if wrong := [f"{name} {row[name]}" for name, value in wanted.items() if row[name] != value]:
                raise UserError(f"it gives a right answer {' and '.join(wrong)}")
        except (UserError, NoResultError) as error:
            raise UserError(
                f"the official evaluator can't run: {error}. "
                "Mend that, or leave the benchmark's `evaluator` empty to use our scorer alone."
            ) from error

    def formulas(self, page: AnsweredPage) -> int:
        """Count the formulas that CDM will typeset for a page. Each row is one."""
        return len(cut_formulas(read_truth(page.record).formulas)) if self.cdm else 0

    def time_limit(self, pages: Sequence[AnsweredPage]) -> float:
        """Return the seconds that a container with these pages may take."""
        for_pages = self.timeout * (1 + (len(pages) - 1) * _FURTHER_PAGE_SHARE)
        return for_pages + _SECONDS_PER_FORMULA * sum(map(self.formulas, pages))

    def score(self, pages: Sequence[AnsweredPage]) -> list[Row]:
        """Return a row for each page, from one container, with its part of the result files in `files`."""
        # The evaluator takes only .jpg and .png, and would read the answers of a.jpg and a.png from one file.
        pages = [
            AnsweredPage(complete_label(page.record, f"page{number:03}.png"), page.answer)
            for number, page in enumerate(pages)
        ]
        # Docker from a snap or in a virtual machine can't see the system's temporary folder.
        folder = Path(mkdtemp(dir=workspace.cache_dir("evaluator-runs")))
        seconds = self.time_limit(pages)
        try:
            mounts = self._write_inputs(folder, pages)
            arguments = ["--config", "configs/run.yaml"]
            status = run_container(self.image, arguments, mounts, _SWITCHES, seconds, folder / "log")
            if status is None:
                raise StalledError(f"it was stopped after {seconds:.0f} s")
            if status == _KILLED:
                raise StarvedError("it was killed, as when memory runs out")
            if status:
                raise NoResultError(f"it ended with status {status}")
            return read_output(folder / "result", pages, self.cdm)
        except NoResultError as error:
            log = (folder / "log").replace(workspace.cache_dir("evaluator-logs") / f"{folder.name}.log")
            raise _with_cause(error, log) from error
        finally:
            # Folders that the container's root made may not be ours to delete.
            shutil.rmtree(folder, ignore_errors=True)

    def _write_inputs(self, folder: Path, pages: Sequence[AnsweredPage]) -> list[Mount]:
        write_json(folder / "truth.json", [page.record for page in pages])
        (folder / "run.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False), encoding="utf-8")
        for page in pages:
            with create(folder / "predictions" / Path(page.image).with_suffix(".md")) as file:
                file.write(page.answer)
        (folder / "result").mkdir()
        # The image's user may not be ours. The folder above these stays private.
        for path in folder.rglob("*"):
            path.chmod(0o777 if path.is_dir() else 0o644)
        return [
            Mount(folder / "truth.json", "/workspace/gt/OmniDocBench.json"),
            Mount(folder / "predictions", "/workspace/data_md/predictions"),
            Mount(folder / "run.yaml", "/workspace/configs/run.yaml"),
            Mount(folder / "result", "/workspace/result", writable=True),
        ]


def _with_cause(error: NoResultError, log: Path) -> NoResultError:
    """Add the last error that the container printed, or else its last line."""
    lines = [line.strip() for line in log.read_text("utf-8", "replace").splitlines() if line.strip()]
    causes = [line for line in lines if _PYTHON_ERROR.match(line)] or lines
    if not causes:
        return type(error)(f"{error}, and printed nothing")
    kind = StarvedError if _STARVED.search(causes[-1]) else type(error)
    return kind(f"{error}, after printing {causes[-1][:300]!r} (its output is in {log})")


def read_output(folder: Path, pages: Sequence[AnsweredPage], cdm: bool) -> list[Row]:
    """Return each page's figures, `notes` and `files`. The means are the official totals in any batching."""
    try:
        return _read(folder, pages, cdm)
    except FileNotFoundError as error:
        raise NoResultError(f"it wrote no {Path(error.filename).name.removeprefix(PREFIX)}") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise NoResultError(f"its result files are damaged: {error!r:.100}") from error


def _read(folder: Path, pages: Sequence[AnsweredPage], cdm: bool) -> list[Row]:
    @cache
    def file(name: str) -> Any:
        return read_json(folder / f"{PREFIX}{name}.json")

    totals = file("metric_result")
    if (count := totals["match_debug"]["page_count"]) != len(pages):
        raise NoResultError(f"it scored {count} pages of {len(pages)}")
    rows: dict[str, Row] = {page.image: dict.fromkeys(FIGURES) | {"notes": []} for page in pages}
    for name, element in _EDITS.items():
        # For an element with no sample the mean is the string "NaN", and there is no file.
        total = _number(totals[element]["all"]["Edit_dist"]["ALL_page_avg"])
        for image, value in file(f"{element}_per_page_edit").items() if total is not None else ():
            rows[image][name] = _number(value)
        _check_mean(name, rows, total)
    truths = {page.image: read_truth(page.record) for page in pages}
    having = {
        "table": [image for image, truth in truths.items() if truth.tables],
        "display_formula": [image for image, truth in truths.items() if truth.formulas and cdm],
    }
    for name, (element, metric) in _SAMPLE_MEANS.items():
        if having[element]:
            scores = _by_page(file(f"{element}_result"), metric)
            for image in having[element]:
                rows[image][name] = fmean(scores[image] or [0])
            _check_mean(name, rows, totals[element]["page"].get(metric, {}).get("ALL", 0))
    _add_notes(rows, totals)
    kept = keep_files(folder, list(rows))
    return [row | {"files": files} for row, files in zip(rows.values(), kept, strict=True)]


def _number(value: float | str) -> float | None:
    return None if isnan(number := float(value)) else number


def _by_page(samples: list[Row], metric: str) -> dict[str, list[float]]:
    scores = defaultdict(list)
    for sample in samples:
        scores[sample["image_name"]].append(sample["metric"][metric])
    return scores


def _check_mean(name: str, rows: dict[str, Row], total: float | None) -> None:
    merged = mean(name).value(list(rows.values()))
    if merged != total and (merged is None or total is None or not isclose(merged, total, abs_tol=1e-6)):
        raise NoResultError(f"its pages' {name} comes to {merged}, but its total is {total}")


def _add_notes(rows: dict[str, Row], totals: Row) -> None:
    """Note on each page the time-outs and errors that the evaluator's debug output lists."""
    fallbacks = totals["match_debug"]["text_match_fallback_pages"].values()
    cases = [("fallback_matcher", case) for listed in fallbacks for case in listed]
    for element, metric in (("table", "TEDS"), ("display_formula", "CDM")):
        debug = totals[element].get("metric_debug", {}).get(metric, {})
        for kind in ("timeout", "error", "exception"):
            note = f"{metric.lower()}_{'timeout' if kind == 'timeout' else 'error'}"
            cases += [(note, case) for case in debug.get(f"{kind}_cases", [])]
    for note, case in cases:
        # The shape of a case is not documented. One that names no page is put down to the whole batch.
        text = json.dumps(case)
        for image in [image for image in rows if json.dumps(image)[:-1] in text] or rows:
            rows[image]["notes"] = sorted({*rows[image]["notes"], note})
