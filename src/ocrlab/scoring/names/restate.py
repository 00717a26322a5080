"""Brings an answer's way of labelling values into line with the reference's, before the two are aligned."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ocrlab.scoring.names.fields import Field
from ocrlab.scoring.names.headings import label_cells
from ocrlab.scoring.names.labels import Labels, edited, letters_of, undress, without_remark, written_labels
from ocrlab.scoring.names.letters import Letters
from ocrlab.scoring.names.pair import Pair


def restate_pair(pair: Pair, fields: Sequence[Field]) -> tuple[Pair, Sequence[Field]]:
    """The same pair if there is nothing to change. No value is ever changed."""
    reference, fields = _restate_reference(pair, fields)
    answer = restate(pair.answer, labels_of(reference.raw, fields), reference)
    return pair if (reference, answer) == (pair.reference, pair.answer) else Pair(reference, answer), fields


def restate(answer: Letters, labels: Labels, reference: Letters | None = None) -> Letters:
    """The answer with each value right after its plain label, but for what the reference has too."""
    if edits := list(label_cells(answer, labels, reference)):
        answer = Letters(edited(answer.raw, edits))
    edits = list(undress(answer, labels, reference.text if reference else ""))
    return Letters(edited(answer.raw, edits)) if edits else answer


def labels_of(reference: str, fields: Sequence[Field]) -> Labels:
    """A label also goes by its field's name and without its remark, where that is not ambiguous."""
    written = written_labels(reference)
    others = defaultdict(set)
    for label in written.values():
        others[letters_of(without_remark(label))].add(label)
    for field in fields:
        if field.start in written:
            others[letters_of(field.name)].add(written[field.start])
    unambiguous = {other: min(labels) for other, labels in others.items() if len(labels) == 1}
    return unambiguous | {letters_of(label): label for label in written.values()}


def _restate_reference(pair: Pair, fields: Sequence[Field]) -> tuple[Letters, Sequence[Field]]:
    """For a table that the answer gives as labels and values."""
    raw = pair.reference.raw
    given = written_labels(pair.answer.raw).values()
    labels = {letters_of(label): label for label in given if letters_of(label) in pair.reference.text}
    edits = list(label_cells(pair.reference, labels, pair.answer))
    splits_a_value = any(
        start < field.start + len(field.value) and field.start < end
        for start, end, _ in edits
        for field in fields
    )
    if not edits or splits_a_value:
        return pair.reference, fields

    def moved(offset: int) -> int:
        return offset + sum(len(text) - (end - start) for start, end, text in edits if end <= offset)

    return Letters(edited(raw, edits)), [replace(field, start=moved(field.start)) for field in fields]
