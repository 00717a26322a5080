"""Holds all that knows DVC and git."""
