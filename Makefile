# Each target but gpu-check sets up .venv itself, with the tested versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
SAMPLE := src/bagre/sample
SAMPLE_INPUTS := $(SAMPLE)/articles.jsonl --kb $(SAMPLE)/article_kb.tsv --entities $(SAMPLE)/article_entities.tsv
INSTALL := $(BIN)/pip install --constraint constraints.txt --editable
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
# The Python of .venv where there is one, and else your own, whose torch suits your GPU.
GPU_PYTHON ?= $(firstword $(wildcard $(BIN)/python) $(PYTHON))

.PHONY: quickstart test test-slow test-all lint gpu-check

quickstart: .venv/.installed
	$(BIN)/bagre align $(SAMPLE_INPUTS) -o out-bags
	$(BIN)/bagre train --data_dir out-bags --output_dir out-quickstart --overwrite_output_dir --num_train_epochs 20 --learning_rate 2e-4
	$(BIN)/bagre extract out-quickstart $(SAMPLE_INPUTS)

test: .venv/.installed-dev
	$(PYTEST) -m "not slow"

test-slow: .venv/.installed-dev
	$(PYTEST) -m slow

test-all: test test-slow

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

gpu-check:
	HF_HUB_OFFLINE=1 $(GPU_PYTHON) benchmarks/gpu_check.py
	HF_HUB_OFFLINE=1 $(GPU_PYTHON) -m pytest tests/test_gpu.py -m gpu

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "bagre needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(INSTALL) '.[dev]'
	touch $@
