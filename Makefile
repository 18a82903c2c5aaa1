PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: fuzz test setup lint bench

fuzz: .venv/fuzz-ready
	$(BIN)/fuzz run --target tvm --target llvm --time 60s

setup: .venv/test-ready

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/python -m compileall -q -x cases compiler corpus fuzz reducer
	$(BIN)/pytest --numprocesses 2 --dist loadfile

bench: setup
	set -e; for benchmark in benchmarks/*.py; do echo "== $$benchmark"; $(BIN)/python $$benchmark; done
	$(BIN)/python benchmarks/packing.py --plain --default 0 onnxruntime

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/fuzz-ready: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[tvm,onnx]'
	touch $@

.venv/test-ready: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@ .venv/fuzz-ready
