"""This package presents results: in the terminal, as Markdown or JSON, and as pages."""
