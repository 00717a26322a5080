"""Pairing the ground truth's items with the answer's."""
