"""Bounds on the work for one page. The official evaluator watches the clock (Q14); these count.

Real pages and ordinary loops stay far below them. A page that meets one says so in its `notes`.
"""

from enum import StrEnum

# Growing runs of paragraphs: characters compared, with a fixed charge for each comparison.
RUN_WORK, RUN_STEP_CHARGE = 150_000_000, 150
# Aligning formulas: sequences of predictions that are built, and their characters times the rows' words.
ALIGNMENT_SEQUENCES, ALIGNMENT_WORK = 200_000, 200_000_000
# Assigning formulas on a padded square matrix: its side.
SQUARE_SIDE = 2500
# TEDS: the product of the two tables' node counts.
TREE_COUPLES = 16_000_000


class Note(StrEnum):
    """Why a page's scores may differ from the official ones."""

    FALLBACK_MATCHER = "fallback_matcher"
    PLAN_SKIPPED = "formula_plan_skipped"
    TABLE_TOO_LARGE = "table_too_large"
    LATEX_TABLE = "latex_table"


class TooMuchWorkError(Exception):
    """A step met its bound, and the caller goes on without it."""
