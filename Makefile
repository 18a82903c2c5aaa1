PYTHON ?= python3
TIME ?= 5m
BIN := .venv/bin
GPU_PYTHON ?= $(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON))
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
# These fork pytest's own process. A fork can hang on what other tests have left in it.
FORKING := $(addprefix tests/fuzz/,python/test_findings.py oracle/test_dear_programs.py \
	oracle/test_spoiled_sandbox.py triage/test_onnx_findings.py triage/test_causes.py)
NEWEST := .venv-newest
# What rests on PyTorch's internals: campaigns, check, reduce, diff, sweep, and Triton.
ON_THE_NEWEST := tests/compiler/test_torch_internals.py $(addprefix tests/fuzz/,campaign/test_main_targets.py \
	cli/test_check.py cli/test_reduce.py cli/test_sent_scripts.py diff sweep devices/test_triton.py \
	passes/test_pass_targets.py aim/test_seeds.py)

.PHONY: fuzz fuzz-aarch64 test test-forking test-slow test-newest test-aarch64 test-gpu test-gpu-simulated setup browser lint bench

# The second command reduces the failures that the first had no time for.
fuzz: .venv/fuzz-ready
	$(BIN)/fuzz run --target tvm --time 60s
	$(BIN)/fuzz run --target tvm --cases 0

fuzz-aarch64: build/aarch64/ready
	$(BIN)/python tests/aarch64/serve.py $(BIN)/fuzz run --target '{target}' --time $(TIME) \
		--out fuzz-out/aarch64

setup: .venv/test-ready

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test:
	$(MAKE) --jobs 2 --output-sync setup browser
	$(BIN)/python -m compileall -q -x cases compiler corpus fuzz reducer
	$(MAKE) --jobs 2 --output-sync lint test-forking
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(addprefix --ignore=,$(FORKING))

# For the tests of the campaign's page.
browser:
	command -v chromedriver > /dev/null || \
		{ apt-get update -qq && apt-get install -qqy --no-install-recommends chromium chromium-driver; } > /dev/null || \
		{ echo "make test needs chromium and chromedriver: install them, and run it again"; exit 1; }

test-forking: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(FORKING)

test-slow: setup
	$(BIN)/pytest --numprocesses 2 -m slow

# In an environment of its own. ExecuTorch is built for one release of torch, so it is left out.
test-newest:
	$(PYTHON) -m venv $(NEWEST)
	$(NEWEST)/bin/pip install --quiet --upgrade torch pytest pytest-xdist \
		--editable '.[tvm,triton,onnxruntime]'
	$(NEWEST)/bin/pytest --numprocesses 2 --dist loadfile $(ON_THE_NEWEST)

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
