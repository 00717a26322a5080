"""Each stage of dvc.yaml has a module, whose `run` reads params, calls the library and writes files."""
