"""An answer's Markdown, split into items."""
