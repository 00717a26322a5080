"""Gathers what the report's verdict shows. The judging is that of `ocrlab check`."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from ocrlab import workspace
from ocrlab.analysis.check import Checked, Judgement, check_result, overall, read_thresholds
from ocrlab.errors import UserError
from ocrlab.pipeline.git import checked_out
from ocrlab.report.board import Board
from ocrlab.report.summary import setting_text
from ocrlab.tasks import get_task

# These conditions say which system was judged. The report's last section has all the others.
_SYSTEM = ("backend", "tag", "digest", "server_version", "postprocess", "scorer", "pdf_side")


@dataclass(frozen=True)
class SystemVerdict:
    checked: Checked
    system: dict[str, str]
    notes: list[str]  # what must stand beside its scores

    @property
    def outcome(self) -> str:
        return _outcome(self.checked.judgements)

    @property
    def limits(self) -> list[tuple[Judgement, str]]:
        """Pairs each judgement with its own outcome."""
        return [(one, _outcome([one])) for one in self.checked.judgements]


def _outcome(judgements: list[Judgement]) -> str:
    """Returns the verdict's key in strings.toml. Unsure fields need a person, not more samples."""
    verdict = overall(judgements)
    if verdict == "too few samples" and any(one.hangs_on_unsure for one in judgements):
        return "undecided"
    return verdict.replace(" ", "_")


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
    return Acceptance(verdicts, problem, date.today(), *checked_out())


def _verdict(board: Board, checked: Checked) -> SystemVerdict:
    manifest = checked.result.manifest
    given = {**manifest.catalogue, **manifest.conditions}
    system = {
        name: text for name in _SYSTEM if (text := setting_text(name, given.get(name), board.summary_only))
    }
    notes = [note for note, models in board.notes.items() if manifest.model in models]
    return SystemVerdict(checked, system, notes)
