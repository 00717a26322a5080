"""Holds plumbing that knows nothing of OCR: files, the cache, HTTP, validation and parallel work."""
