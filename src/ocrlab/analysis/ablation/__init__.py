"""Ablations: a plan, its variants as named DVC experiments, and their effects."""
