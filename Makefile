PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test lint lock

run: .venv/installed
	dvc repro
	@ocrlab leaderboard

test: .venv/installed
	pytest -n 2 --dist loadgroup $(ARGS)

lint: .venv/installed
	ruff check .
	ruff format --check .
	mypy

lock: .venv/installed
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet -o requirements.txt

.venv/installed: requirements.txt pyproject.toml
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check uv
	.venv/bin/uv pip install --quiet --compile-bytecode --python .venv -r requirements.txt -e .
	touch $@
