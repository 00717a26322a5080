"""Asking models: what determines an answer, the store, and the runner."""
