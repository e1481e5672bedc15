PYTHON ?= python3
QUESTION ?= Where is order A-17?
BIN := .venv/bin

# Make hands the question over in the environment, so the shell never parses it.
export QUESTION

.PHONY: demo test lint benchmark

demo: .venv/demo.installed
	$(BIN)/mainspring ask -C sample_app "$$QUESTION"

test: .venv/dev.installed
	scripts/services.sh
	scripts/browser.sh
	$(BIN)/pytest

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=. $(BIN)/lint-imports

benchmark: .venv/dev.installed
	$(BIN)/python benchmarks/peers/compare.py --chart docs/images/peers.svg

$(BIN)/python:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade pip

.venv/demo.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e '.[local,sql]'
	touch $@

.venv/dev.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e '.[all,dev]'
	touch $@
