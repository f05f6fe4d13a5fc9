PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint install

demo: .venv/installed
	$(BIN)/sequela demo

test: .venv/installed-dev
	$(BIN)/pytest -n auto --dist loadscope -m 'not slow'

test-slow: .venv/installed-dev
	$(BIN)/pytest -n auto --dist loadscope -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Sequela needs Python 3.11+. Try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev,spark]'
	touch $@ .venv/installed
