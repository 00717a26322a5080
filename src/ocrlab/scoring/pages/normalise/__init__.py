"""The forms in which text, formulas and tables are compared."""

from ocrlab.scoring.pages.items import Item, Kind
from ocrlab.scoring.pages.normalise.formula import normalise_formula
from ocrlab.scoring.pages.normalise.table import normalise_table
from ocrlab.scoring.pages.normalise.text import normalise_text

__all__ = ["normalise", "normalise_formula", "normalise_table", "normalise_text"]


def normalise(item: Item) -> str:
    if item.kind is Kind.TEXT:
        return normalise_text(item.content)
    return normalise_table(item.content) if item.kind is Kind.TABLE else normalise_formula(item.content)
