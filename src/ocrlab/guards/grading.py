"""Grades a defence against the scored rows. This is the only place where the guards meet labels."""

import json
from collections.abc import Sequence
from typing import Any

from ocrlab.guards.defences import Document, Doubt
from ocrlab.guards.inspection import Outcome
from ocrlab.scoring.metric import Rows
from ocrlab.scoring.names.document import Reading, bare
from ocrlab.scoring.names.fields import PERSON


def grade(outcome: Outcome, documents: Sequence[Document], rows: Rows) -> dict[str, Any]:
    """`wrong_let_through` is over all documents with a name, so with no defence it is NRR."""
    named = wrong = let_through = good = reviewed = 0
    for document, doubts, row in zip(documents, outcome.doubts, rows, strict=True):
        if row["nrr"] is None:
            continue
        errors = [reading for reading in json.loads(row["fields"]) if reading["error"]]
        wrong_names = [reading for reading in errors if reading["kind"] == PERSON]
        is_good = not wrong_names and not any(reading["name"] in document.form for reading in errors)
        named += 1
        wrong += bool(wrong_names)
        let_through += not all(_is_doubted(reading, document, doubts) for reading in wrong_names)
        good += is_good
        reviewed += is_good and bool(doubts)
    return {
        "defence": outcome.defence,
        "wrong_let_through": let_through / named if named else None,
        "good_to_review": reviewed / good if good else None,
        "extra_requests": outcome.extra_requests,
        "documents": named,
        "wrong_documents": wrong,
        "let_through_documents": let_through,
        "good_documents": good,
        "reviewed_good_documents": reviewed,
    }


def _is_doubted(reading: Reading, document: Document, doubts: list[Doubt]) -> bool:
    """A doubt about another field does not count: nobody would look at this one."""
    if reading["name"] in document.form:
        return any(doubt.field == reading["name"] for doubt in doubts)
    # The labels name their fields otherwise, so go by the value. A field that was not found has none.
    return any(bare(doubt.value) in (bare(reading["found"]), "") for doubt in doubts)
