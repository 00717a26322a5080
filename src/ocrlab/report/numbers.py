"""These functions format numbers, for the terminal and for pages alike."""

from collections.abc import Callable

from ocrlab.scoring.metric import Metric

MISSING = "—"


def points(value: float | None, metric: Metric | None = None) -> str:
    """Formats a score out of 100, as in `47.06`. With no metric, the value is a fraction."""
    return MISSING if value is None else f"{value * (metric.scale if metric else 100):.2f}"


def percent(value: float, metric: Metric | None = None) -> str:
    """Formats a rate as in `47.06%`. A metric that is out of 100 already, such as Overall, gets no sign."""
    return points(value, metric) if metric and metric.scale == 1 else f"{points(value, metric)}%"


def signed(value: float, metric: Metric) -> str:
    """Formats a difference in points, as in `+17.78`."""
    return f"{value * metric.scale:+z.2f}"


def span(ends: tuple[float, float], metric: Metric, form: Callable[[float, Metric], str] = points) -> str:
    """Formats an interval, as in `0.44 to 2.80`."""
    return " to ".join(form(end, metric) for end in ends)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def seconds(value: float | None) -> str:
    return MISSING if value is None else f"{value:,.{3 if value < 1 else 2}f}"


def count(value: float | None) -> str:
    return MISSING if value is None else f"{value:,}"


def counted(number: int, noun: str) -> str:
    """Formats a count with its English noun, as in `3,706 samples`."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def on_part(figure: str, samples: int, total: int) -> str:
    """Says beside a figure that it rests on only some of the samples, as in `1.20% (240 of 400)`."""
    return f"{figure} ({samples:,} of {total:,})" if samples < total else figure
