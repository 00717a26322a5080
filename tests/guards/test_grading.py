import json

import pytest

from ocrlab.guards.defences import Document, Doubt
from ocrlab.guards.grading import grade
from ocrlab.guards.inspection import Findings
from ocrlab.tasks.template import Slot

FORM = {"party_a": Slot(), "fax": Slot(kind="id"), "surety": Slot()}


def graded(verdict, found, *doubts):
    """Grades a document whose `party_a` is right, and whose guarantor is `surety` to the template."""
    fields = [
        {"name": "party_a", "kind": "person", "found": "林書瑋", "verdict": "right", "error": None},
        {"name": "guarantor", "kind": "person", "found": found, "verdict": verdict, "error": None},
    ]
    row = {"nrr": int(verdict == "wrong"), "fields": json.dumps(fields)}
    return grade(Findings("hybrid", [list(doubts)]), [Document("a.png", "", FORM, {})], [row])


@pytest.mark.parametrize(
    ("found", "doubt", "let_through"),
    [
        ("周佩姍", Doubt("surety", "周佩姍", "unlisted"), 0),
        ("周佩姍", Doubt("fax", "", "not found"), 1),
        ("", Doubt("fax", "", "not found"), 1),
        ("林書瑋", Doubt("party_a", "林書瑋", "unlisted"), 1),
    ],
)
def test_only_a_doubt_about_the_wrong_field_is_credited(found, doubt, let_through):
    assert graded("wrong", found, doubt).wrong_let_through == let_through


def test_an_unsure_name_is_neither_good_nor_wrong():
    alone = graded("unsure", "周佩珊")
    assert (alone.good_documents, alone.wrong_documents, alone.unsure_let_through_documents) == (0, 0, 1)
    assert graded("unsure", "周佩珊", Doubt("surety", "周佩珊", "unlisted")).unsure_let_through_documents == 0
