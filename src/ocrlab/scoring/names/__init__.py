"""Fields in documents: where each one is in an answer, and whether it is right."""
