"""Statistics, comparison and ablation."""
