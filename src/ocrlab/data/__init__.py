"""Reads sources, labels and images, and generates test sets."""
