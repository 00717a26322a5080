"""One run of the official image, with the OCF study's settings."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from ocrlab import workspace
from ocrlab._util.files import Row, create, write_json
from ocrlab.errors import UserError
from ocrlab.evaluator.docker import Mount, require_image, run_container
from ocrlab.evaluator.output import read_output
from ocrlab.evaluator.page import NoResultError, Page, StalledError

_FURTHER_PAGE_SHARE = 1 / 60  # of the first page's time limit
# They save time and leave the scores alone: no debug images, and no process for each inline formula.
_SWITCHES = {"CDM_SAVE_VIS": "0", "OMNIDOCBENCH_LATEX_TO_TEXT_TIMEOUT_SEC": "0"}
_KNOWN_BLOCKS = (
    ("text_block", "text", "A page whose answer is right."),
    ("equation_isolated", "latex", "$$\nx^{2}+y^{2}=1\n$$"),
    ("table", "html", "<table><tr><td>one</td><td>two</td></tr></table>"),
)
KNOWN_PAGE = Page(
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


@dataclass(frozen=True)
class Evaluator:
    image: str
    cdm: bool
    timeout: float  # seconds for a container with one page

    @property
    def config(self) -> Row:
        metrics = {
            "text_block": {"metric": ["Edit_dist"]},
            "display_formula": {"metric": ["Edit_dist", *["CDM"] * self.cdm], "cdm_workers": 3},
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
        """Return if the image scores a right answer as right. A broken TeX gives CDM 0 and no error."""
        try:
            require_image(self.image)
            [row] = self.score([KNOWN_PAGE])
            wanted = {"text_edit": 0, "teds": 1, "cdm": 1 if self.cdm else None}
            if wrong := [f"{name} {row[name]}" for name, value in wanted.items() if row[name] != value]:
                raise UserError(f"it gives a right answer {' and '.join(wrong)}")
        except (UserError, NoResultError) as error:
            raise UserError(
                f"the official evaluator can't run: {error}. "
                "Mend that, or leave the benchmark's `evaluator` empty to use our scorer alone."
            ) from error

    def score(self, pages: Sequence[Page]) -> list[Row]:
        """A row for each page, from one container. No two pages may share an answer file."""
        # Not the system's temporary folder, which Docker from a snap or in a virtual machine can't see.
        folder = Path(mkdtemp(dir=workspace.cache_dir("evaluator-runs")))
        seconds = self.timeout * (1 + (len(pages) - 1) * _FURTHER_PAGE_SHARE)
        try:
            mounts = self._write_inputs(folder, pages)
            arguments = ["--config", "configs/run.yaml"]
            status = run_container(self.image, arguments, mounts, _SWITCHES, seconds, folder / "log")
            if status is None:
                raise StalledError(f"it was stopped after {seconds:.0f} s")
            if status:
                raise NoResultError(f"it ended with status {status}")
            return read_output(folder / "result", pages, self.cdm)
        except NoResultError as error:
            log = (folder / "log").replace(workspace.cache_dir("evaluator-logs") / f"{folder.name}.log")
            raise type(error)(f"{error} (its output is in {log})") from error
        finally:
            # Folders that the container's root made may not be ours to delete.
            shutil.rmtree(folder, ignore_errors=True)

    def _write_inputs(self, folder: Path, pages: Sequence[Page]) -> list[Mount]:
        write_json(folder / "truth.json", [page.record for page in pages])
        write_json(folder / "run.yaml", self.config)  # JSON is YAML
        for page in pages:
            with create(folder / "predictions" / page.answer_file) as file:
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
