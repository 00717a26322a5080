"""Many pages through the evaluator: in batches, each result kept, and a page that breaks it set apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from ocrlab import workspace
from ocrlab._util.files import Row, read_json, replacing, write_json
from ocrlab._util.hashing import hash_json
from ocrlab.errors import UserError
from ocrlab.evaluator.page import NoResultError, Page, StalledError
from ocrlab.evaluator.run import Evaluator
from ocrlab.scoring.flags import loops

BATCH_SIZE = 50
# A page with one of these notes has the figures of an empty answer.
SET_APART = ("stalled", "crashed")


def evaluate_pages(evaluator: Evaluator, pages: Sequence[Page], title: str) -> list[Row]:
    """A row for every page. Docker is needed only if some page has no kept result."""
    folder = workspace.cache_dir("official")
    settings = [evaluator.image, evaluator.config]
    files = {page.image: folder / hash_json([settings, page.record, page.answer]) for page in pages}
    if pending := [page for page in pages if not _is_kept(files[page.image], evaluator.timeout)]:
        evaluator.check()
        done = len(pages) - len(pending)
        with tqdm(desc=title, total=len(pages), initial=done, unit="page", disable=None) as bar:
            for batch in _batches(pending):
                for page, row in _score(evaluator, batch):
                    with replacing(files[page.image]) as partial:
                        write_json(partial, {"row": row, "timeout": evaluator.timeout})
                    bar.update()
    return [read_json(files[page.image])["row"] for page in pages]


def _is_kept(file: Path, timeout: float) -> bool:
    """A page that was set apart gets another try when the time limit is raised."""
    try:
        kept = read_json(file)
    except (FileNotFoundError, ValueError):
        return False
    return timeout <= kept["timeout"] or set(kept["row"]["notes"]).isdisjoint(SET_APART)


def _batches(pages: Sequence[Page]) -> Iterator[list[Page]]:
    """Looping answers are the ones that stall, so each goes alone and holds up no other page."""
    together: dict[str, Page] = {}
    alone = []
    for page in pages:
        # a.jpg and a.png would both be read from a.md.
        if loops(page.answer) or together.setdefault(page.answer_file.casefold(), page) is not page:
            alone.append([page])
    rest = list(together.values())
    yield from (rest[start : start + BATCH_SIZE] for start in range(0, len(rest), BATCH_SIZE))
    yield from alone


def _score(evaluator: Evaluator, batch: list[Page]) -> Iterator[tuple[Page, Row]]:
    try:
        yield from zip(batch, evaluator.score(batch), strict=True)
    except NoResultError as error:
        if len(batch) == 1:
            yield batch[0], _set_apart(evaluator, batch[0], error)
            return
        tqdm.write(f"The evaluator failed on {len(batch)} pages: {error}. Trying them one by one.")
        # Not by halves: each half that holds the page would wait out the time limit again.
        for page in batch:
            yield from _score(evaluator, [page])


def _set_apart(evaluator: Evaluator, page: Page, cause: NoResultError) -> Row:
    """The page stays in every denominator, with what the evaluator gives a missing answer."""
    try:
        [row] = evaluator.score([replace(page, answer="")])
    except NoResultError as error:
        raise UserError(
            f"the official evaluator fails on {page.image} even with an empty answer: {error}. "
            "Finished pages are kept; run again to resume."
        ) from error
    tqdm.write(f"The evaluator failed on {page.image}: {cause}. The page counts as unanswered.")
    return row | {"notes": [*row["notes"], "stalled" if isinstance(cause, StalledError) else "crashed"]}
