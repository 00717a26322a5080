"""One module per command, each with a `command`. They import heavy libraries only when they run."""
