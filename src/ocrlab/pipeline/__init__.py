"""All that knows DVC and git."""
