"""How a page writes its figures."""

from ocrlab.scoring.metric import Metric

MISSING = "—"


def points(value: float | None, metric: Metric | None = None) -> str:
    """Out of 100. With no metric, the value is a fraction."""
    return MISSING if value is None else f"{value * (metric.scale if metric else 100):.2f}"


def signed(value: float, metric: Metric) -> str:
    return f"{value * metric.scale:+z.2f}".replace("-", "−")


def count(value: float | None) -> str:
    return MISSING if value is None else f"{value:,}"


def seconds(value: float | None) -> str:
    return MISSING if value is None else f"{value:,.{3 if value < 1 else 2}f}"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"
