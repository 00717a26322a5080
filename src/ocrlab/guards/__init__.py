"""Defences against replaced names. They see images and answers, never labels; only `grading` does."""
