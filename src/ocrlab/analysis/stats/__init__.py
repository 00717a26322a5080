"""This package computes intervals and paired tests from a metric's per-sample counts."""
