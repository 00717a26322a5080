PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test lint lock

run: .venv/installed
	dvc repro
	@ocrlab leaderboard

# The tests start many processes, and where Python may not write bytecode each would compile ocrlab anew.
test: .venv/installed
	@python -m compileall -q src
	pytest -n 2 --dist loadgroup $(ARGS)

lint: .venv/installed
	ruff check .
	ruff format --check .
	mypy

lock: .venv/installed
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet -o requirements.txt

# The version is checked first, because a .venv keeps the Python that made it.
.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("$(PYTHON) is older than 3.11. Name another, as in: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt pyproject.toml | .venv/bin/pip
	.venv/bin/python -m pip install --quiet --disable-pip-version-check uv
	.venv/bin/uv pip install --quiet --compile-bytecode --python .venv -r requirements.txt -e .
	touch $@
