"""Runs olmOCR-Bench's tests on a page of Markdown, with the verdicts of allenai/olmocr 0.4.27."""
