"""One module per stage of dvc.yaml, each with a `run`: read params, call the library, write files."""
