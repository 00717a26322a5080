"""An ablation runs a plan's variants as named DVC experiments, and measures their effects."""
