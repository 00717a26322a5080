"""Limits the work for one page. The official evaluator measures time (Q14), and these limits count steps.

Real pages and ordinary loops stay far below them. A page that meets a limit says so in its `notes`.
"""

from enum import StrEnum

# Joining paragraphs into runs may compare this many characters. Each comparison also has a fixed charge.
RUN_WORK, RUN_STEP_CHARGE = 150_000_000, 150
# Aligning formulas may build this many sequences of predictions, and take this many steps to measure them.
ALIGNMENT_SEQUENCES, ALIGNMENT_WORK = 200_000, 200_000_000
# Formulas are assigned on a padded square matrix up to this side.
SQUARE_SIDE = 2500
# TEDS is computed up to this product of the two tables' node counts.
TREE_NODE_PAIRS = 16_000_000


class Note(StrEnum):
    """A note says why a page's scores may differ from the official ones."""

    FALLBACK_MATCHER = "fallback_matcher"
    PLAN_SKIPPED = "formula_plan_skipped"
    TABLE_TOO_LARGE = "table_too_large"
    LATEX_TABLE = "latex_table"


class TooMuchWorkError(Exception):
    """A step met its limit, and the caller goes on without that step."""
