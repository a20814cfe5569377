# Each target sets up .venv itself, with the tested versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
SAMPLE := src/bagre/sample

.PHONY: quickstart test lint

quickstart: .venv/.installed
	$(BIN)/bagre align $(SAMPLE)/corpus.jsonl --kb $(SAMPLE)/kb.tsv --entities $(SAMPLE)/entities.tsv -o out-bags
	$(BIN)/bagre train --data_dir out-bags --output_dir out-quickstart --overwrite_output_dir
	$(BIN)/bagre extract out-quickstart $(SAMPLE)/corpus.jsonl --kb $(SAMPLE)/kb.tsv --entities $(SAMPLE)/entities.tsv

test: .venv/.installed-dev
	$(BIN)/pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "bagre needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@
