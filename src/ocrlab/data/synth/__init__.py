"""Generates labelled test sets from a seed."""
