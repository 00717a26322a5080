"""Pure functions from labels and answers to scores. Nothing here knows DVC, HTTP or the store."""
