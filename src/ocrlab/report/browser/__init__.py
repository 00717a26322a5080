"""What the sample browser needs: texts, diffs, formulas and pictures, within a size that can be forwarded."""
