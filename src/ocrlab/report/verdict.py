"""Gathers what the report's verdict shows. The judging is that of `ocrlab check`."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from ocrlab import workspace
from ocrlab.analysis.check import Checked, Verdict, check_result, overall, read_thresholds
from ocrlab.errors import UserError
from ocrlab.pipeline.git import commit_of, git
from ocrlab.report.board import Board
from ocrlab.report.summary import setting_text
from ocrlab.tasks import get_task

# These conditions say which system was judged. The report's last section has all the others.
_SYSTEM = ("backend", "tag", "digest", "server_version", "postprocess", "scorer", "pdf_side")


@dataclass(frozen=True)
class SystemVerdict:
    checked: Checked
    verdict: Verdict
    system: dict[str, str]
    notes: list[str]  # what must stand beside its scores

    @property
    def capped(self) -> list[str]:
        """Names the metrics that a pass vouches for only as capped."""
        return [one.threshold.metric.name for one in self.checked.judgements if one.capped is not None]


@dataclass(frozen=True)
class Acceptance:
    """Holds each model's verdict on one benchmark, and when and from what it was reached."""

    verdicts: list[SystemVerdict]
    problem: str  # why there is no verdict
    date: date
    commit: str  # empty outside git
    is_edited: bool  # whether the workspace differs from that commit


def acceptance(board: Board, limits: Mapping[str, float | str | None]) -> Acceptance | None:
    """Judges a board's results, or returns None if no limit is set."""
    if all(limit is None for limit in limits.values()):
        return None
    verdicts, problem = [], ""
    try:
        place = f"{workspace.PARAMS}: benchmarks.{board.name}.thresholds"
        thresholds = read_thresholds(place, get_task(board.task), limits)
        verdicts = [_verdict(board, check_result(result, thresholds)) for result in board.results]
    except UserError as error:  # the scores are sound, and still worth their report
        problem = str(error)
    commit = commit_of("HEAD")
    return Acceptance(verdicts, problem, date.today(), commit, bool(commit) and _is_edited())


def _verdict(board: Board, checked: Checked) -> SystemVerdict:
    manifest = checked.result.manifest
    given = {**manifest.catalogue, **manifest.conditions}
    system = {
        name: text for name in _SYSTEM if (text := setting_text(name, given.get(name), board.summary_only))
    }
    notes = [note for note, models in board.notes.items() if manifest.model in models]
    return SystemVerdict(checked, overall(checked.judgements), system, notes)


def _is_edited() -> bool:
    """Passes over what the run itself is still writing."""
    return bool(git("--no-optional-locks", "status", "--porcelain", "--", ".", ":!dvc.lock", ":!metrics"))
