"""This package compares, ranks and judges results. It gives typed records, which `report` presents."""
