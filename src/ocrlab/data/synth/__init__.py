"""Seeded generators of labelled test sets."""
