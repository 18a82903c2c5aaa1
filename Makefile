PYTHON ?= python3
TIME ?= 5m
BIN := .venv/bin
GPU_PYTHON ?= $(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON))
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
# These fork pytest's own process. A fork can hang on what other tests have left in it.
FORKING := $(addprefix tests/fuzz/,python/test_findings.py oracle/test_dear_programs.py \
	triage/test_onnx_findings.py triage/test_causes.py)

.PHONY: fuzz fuzz-aarch64 test test-forking test-slow test-aarch64 test-gpu test-gpu-simulated setup lint bench

fuzz: .venv/fuzz-ready
	$(BIN)/fuzz run --target tvm --target llvm --time 60s

fuzz-aarch64: build/aarch64/ready
	$(BIN)/python tests/aarch64/serve.py $(BIN)/fuzz run --target '{target}' --time $(TIME) \
		--out fuzz-out/aarch64

setup: .venv/test-ready

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: setup
	$(BIN)/python -m compileall -q -x cases compiler corpus fuzz reducer
	$(MAKE) --jobs 2 --output-sync lint test-forking
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(addprefix --ignore=,$(FORKING))

test-forking: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(FORKING)

test-slow: setup
	$(BIN)/pytest --numprocesses 2 -m slow

test-aarch64: setup build/aarch64/ready
	$(BIN)/pytest -m aarch64 tests/fuzz/devices

# It installs nothing, so that it runs with the torch that a machine with a GPU already has.
test-gpu:
	$(GPU_PYTHON) -m pytest -m gpu tests/fuzz/devices

test-gpu-simulated: setup build/simulated-cuda.so
	SIMULATED_CUDA=$(CURDIR)/build/simulated-cuda.so $(BIN)/pytest -m gpu tests/fuzz/devices

bench: setup
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/fuzz-ready: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[tvm,onnx]'
	touch $@

# pip would compile on one core. Like pip, this passes over files that do not compile.
.venv/test-ready: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]' --no-compile
	$(BIN)/python -W ignore -m compileall -qq -j 0 .venv/lib || true
	touch $@ .venv/fuzz-ready

build/simulated-cuda.so: tests/fuzz/devices/driver/simulated.cpp .venv/test-ready
	mkdir -p build
	torch=$$($(BIN)/python -c 'import torch; print(*torch.__path__)'); \
	$(CXX) -std=c++20 -shared -fPIC -I$$torch/include $< -o $@ \
		-L$$torch/lib -Wl,-rpath,$$torch/lib -ltorch_cpu -lc10

build/aarch64/ready: tests/aarch64/unpack.sh constraints.txt | .venv/fuzz-ready
	tests/aarch64/unpack.sh build/aarch64 $(BIN)/python
