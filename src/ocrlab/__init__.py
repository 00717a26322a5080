"""Benchmarks OCR by vision-language models so that every score can be trusted, traced and rerun."""

__version__ = "0.1.0"
