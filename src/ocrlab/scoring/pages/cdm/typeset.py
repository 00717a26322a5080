"""Drawings of many formulas: in batches, on all cores, each on the smallest paper that holds it."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from ocrlab.scoring.pages.cdm.boxes import Drawing, locate
from ocrlab.scoring.pages.cdm.colours import Coloured, colour
from ocrlab.scoring.pages.cdm.commands import UnreadableError
from ocrlab.scoring.pages.cdm.document import Outcome, run_formulas
from ocrlab.scoring.pages.cdm.tex import LONGEST_LINE
from ocrlab.scoring.pages.cdm.tokens import CJK, tokenise

_POINTS_PER_MM = 72.27 / 25.4
# A5 to A1, landscape. The width matters because TeX squeezes a formula that nearly fits.
_PAPERS = [
    (width * _POINTS_PER_MM, height * _POINTS_PER_MM)
    for width, height in ((210, 148), (297, 210), (420, 297), (594, 420), (841, 594))
]
_TEXT_SHARE = 0.98
_TOKENS_PER_RUN = 8000  # well within the time limit, and worth the start of another TeX


@dataclass
class _Job:
    text: str
    coloured: Coloured
    paper: int

    @property
    def line_width(self) -> float:
        return _PAPERS[self.paper][0] * _TEXT_SHARE

    def grow(self, outcome: Outcome) -> bool:
        """Take larger paper, if that is needed and there is any."""
        before, needed = self.paper, self.line_width + outcome.excess
        height = max((mark.y for mark in outcome.marks), default=0) / 2**16
        while self.paper + 1 < len(_PAPERS) and (self.line_width < needed or _PAPERS[self.paper][1] < height):
            self.paper += 1
        return self.paper > before


def typeset(texts: Iterable[str]) -> dict[str, Drawing]:
    """A formula that cannot be typeset has an empty drawing."""
    drawings = dict.fromkeys(texts, Drawing())
    jobs: dict[bool, list[_Job]] = {False: [], True: []}
    for text in drawings:
        with suppress(UnreadableError):
            coloured = colour(tokenise(text))
            count = len(coloured.tokens)
            if count and len(coloured.latex.encode(errors="replace")) <= LONGEST_LINE:
                jobs[bool(CJK.search(text))].append(_Job(text, coloured, (count > 600) + (count > 1300)))
    batches = [(batch, chinese) for chinese in jobs for batch in _batches(jobs[chinese])]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for drawn in pool.map(lambda batch: _draw(*batch), batches):
            drawings.update(drawn)
    return drawings


def _batches(jobs: list[_Job]) -> Iterator[list[_Job]]:
    start = size = 0
    for end, job in enumerate(jobs, 1):
        size += len(job.coloured.tokens) + 10
        if size >= _TOKENS_PER_RUN or end == len(jobs):
            yield jobs[start:end]
            start, size = end, 0


def _draw(jobs: list[_Job], chinese: bool) -> dict[str, Drawing]:
    drawings = {}
    while jobs:
        outcomes = run_formulas([(job.coloured.latex, job.line_width) for job in jobs], chinese)
        for index, outcome in outcomes.items():
            if not (job := jobs[index]).grow(outcome):
                drawings[job.text] = locate(job.coloured.tokens, outcome.marks, _PAPERS[job.paper])
        jobs = [job for job in jobs if job.text not in drawings]
    return drawings
