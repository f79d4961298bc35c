PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-k8s test-live lint schemas requirements

demo: .venv/.run
	@scripts/demo

test: .venv/.dev
	@scripts/ensure-sandbox >/dev/null
	$(BIN)/pytest -q -n auto --maxprocesses 8

# Needs a cluster in KUBECONFIG, and in INSPECT_COCO_TEST_IMAGE an image that it can pull.
test-k8s: .venv/.dev
	$(BIN)/pytest -m k8s tests/k8s

# Needs a Snowflake account and the Cortex CLI.
test-live: .venv/.dev
	$(BIN)/pytest -m live -s tests/snowflake/test_live.py

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schemas: .venv/.run
	$(BIN)/python scripts/schemas.py

# Needs uv.
requirements:
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --extra snowflake --extra k8s requirements/dev.in -o requirements/pinned.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml requirements/pinned.txt | $(BIN)/python
	@echo "Installing into .venv; this takes a minute or two."
	$(BIN)/python -m pip install -q -c requirements/pinned.txt -e .
	@touch $@

.venv/.dev: pyproject.toml requirements/pinned.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -r requirements/pinned.txt -e .
	@touch $@ .venv/.run
