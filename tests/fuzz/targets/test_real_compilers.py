"""The regression cases, on the compilers that they are about."""

import itertools
import os
import re
import subprocess
import sys

import pytest
import torch

import fuzz
from corpus.regression import CASES
from fuzz.targets import patches

# These two come from the code that Inductor writes for AVX2, and other processors get other code.
NEEDS_AVX2 = {"inductor_int8_min_lanes", "inductor_int8_segfault"}


@pytest.mark.parametrize("target", ["tvm", "onnxruntime", "inductor"])
def test_bugs_are_bugs_and_noise_is_not(cli, target):
    skipped = () if torch.backends.cpu.get_cpu_capability() == "AVX2" else NEEDS_AVX2
    bugs = [each for each in sorted(CASES.glob(f"bugs/{target}_*.py")) if each.stem not in skipped]
    others = sorted([*CASES.glob(f"noise/{target}_*.py"), *CASES.glob(f"fixed/{target}_*.py")])
    ran = cli("check", *bugs, *others, "--target", target, "--json")
    verdicts = {line["file"]: line["verdict"] for line in ran.lines}
    assert ran.status == 1
    assert [each.name for each in bugs if verdicts[str(each)] not in ("mismatch", "crash")] == []
    assert [each.name for each in others if verdicts[str(each)] not in ("ok", "unstable")] == []


@pytest.mark.parametrize("target", ["tvm", "onnxruntime", "openvino"])
@pytest.mark.slow
def test_the_bugs_that_were_found_are_still_seen(cli, target):
    rows = cli("replay", "--corpus", "--target", target, "--json").json["findings"]
    found = {row["id"]: row["status"] for row in rows if row["id"].startswith("found/")}
    # It reads stray memory, which may hold the right answer.
    lucky = {"found/tvm_negative_index_tensor"}
    if torch.backends.cpu.get_cpu_capability() != "AVX512":  # only that kernel is wrong
        lucky.add("found/openvino_greater_of_nan")
    assert len(found) == len([*CASES.glob(f"found/{target}_*.py")]) > 0
    assert {name for name, status in found.items() if status != "known"} <= lucky
    # ONNX's checker rejects some exported models before their repros' own symptoms show.
    invalid = {row["id"] for row in rows if re.match("(Inference|Validation)Error", row["detail"])}
    assert len(invalid) < len(found) / 3
    # To fail is not enough: a broken adapter would crash on them all.
    for row in (row for row in rows if row["id"] in found.keys() - lucky - invalid):
        title = (CASES / f"{row['id']}.py").read_text().partition("\n")[0]
        if re.search(r" (gives|leaves an input with) ", title.partition(" crashes in ")[0]):
            assert row["verdict"] == "mismatch", (title, row)
        else:
            assert row["detail"].partition(":")[0] in title, (title, row)


def test_the_founding_cases_are_ok_on_llvm(cli):
    names = ("dlrm_pair_interaction", "hardswish_float64", "slice_to_int64_max")
    ran = cli("check", *(CASES / "founding" / f"{name}.py" for name in names), "--json")
    assert (ran.status, [line["verdict"] for line in ran.lines]) == (0, ["ok"] * 3)


def test_dlrm_reduces_to_a_short_repro_that_needs_nothing_of_ours(cli, tmp_path):
    case = CASES / "founding" / "dlrm_pair_interaction.py"
    result = cli("reduce", case, "--target", "tvm", "-o", "repro.py", "--json").json
    assert result["ops_after"] <= 3 and result["where"] == "TVM's importer"
    assert result["blame"]["function"].endswith("._index_tensor")
    assert len((tmp_path / "repro.py").read_text().splitlines()) <= 40
    ours = ["fuzz", "corpus", "reducer", "compiler"]
    without_us = f"import runpy, sys; sys.modules.update(dict.fromkeys({ours}))"
    command = [
        sys.executable,
        "-c",
        f"{without_us}; runpy.run_path('repro.py', run_name='__main__')",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (
        done.returncode == 1 and "Concat expects all input tensors to have same ndim" in done.stderr
    )


OPTIONS = [
    "tvm,decompose=off",
    "tvm,pipeline=zero",
    "tvm,pipeline=bind+fold+cse+matmuls+fuse",
    "tvm,frontend=onnx",
    "tvm,frontend=onnx,exporter=torchscript",
    "onnxruntime,exporter=torchscript",
    "onnxruntime,optimise=none",
    "onnxruntime,engine=reference",
    "dynamo:aot_eager",
    "export,decompose=on",
]


@pytest.fixture
def as_in_a_worker(monkeypatch):
    monkeypatch.setattr(patches, "allowed", True)


def test_a_users_own_process_is_left_unpatched():
    script = """
import os, sympy, torch._inductor.config as config, torch._export.utils as utils, fuzz
from fuzz.generator.stream import Stream
def state():
    caches = config.fx_graph_cache, config.compile_threads
    return sympy.simplify, utils._is_preservable_cia_op, caches
before, program = state(), Stream().program(0, 0)
assert fuzz.check(program, "export,decompose=on") == fuzz.check(program, "dynamo:eager") == "ok"
assert state() == before and "TORCHINDUCTOR_COMPILE_THREADS" not in os.environ
"""
    clean = {k: v for k, v in os.environ.items() if not k.startswith("TORCHINDUCTOR")}
    subprocess.run([sys.executable, "-c", script], env=clean, check=True)


@pytest.fixture(scope="module")
def layer(program_of):
    weight = torch.randn(4, 3, generator=torch.Generator().manual_seed(0))
    dynamic = [{0: torch.export.Dim.DYNAMIC}]
    return program_of(
        lambda x: (x @ weight).relu(),
        torch.ones(2, 4),
        other=[torch.ones(5, 4)],
        dynamic_shapes=dynamic,
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("target", OPTIONS)
def test_each_option_runs_a_dynamic_program_with_weights(layer, target):
    verdict = fuzz.check(layer, target)
    assert verdict == "ok", verdict.detail


@pytest.mark.filterwarnings("ignore")
def test_an_op_that_tvm_lacks_is_unsupported(program_of):
    assert fuzz.check(program_of(torch.lgamma, torch.ones(2)), "tvm") == "unsupported"


def test_a_violated_shape_constraint_is_no_finding(program_of):
    from dataclasses import replace

    program = program_of(lambda x: x.reshape(6), torch.ones(2, 3))
    dynamic = replace(program, inputs=(replace(program.inputs[0], dynamic=(0,)),))
    assert fuzz.check(dynamic, "export") == "ok"


def test_the_private_tables_that_are_kept_are_still_there(as_in_a_worker):
    assert patches.keep_decomposition_tables() and patches.keep_onnx_registry()


def test_the_shortcut_for_indices_gives_what_sympy_gives(as_in_a_worker):
    import sympy
    from sympy.simplify.simplify import simplify
    from torch.utils._sympy.functions import FloorDiv

    assert patches.keep_simple_indices()
    x, y, n = sympy.symbols("x y n", integer=True, nonnegative=True)
    for a, b, c in itertools.product((0, 1, -1, 6), (-4, 0, 12), (-2, 0, 18)):
        linear = a * x + b * y + c
        for index in (linear, linear + 2 * FloorDiv(x, 3), n * (x + 1) - n * x + linear):
            assert sympy.simplify(index) == simplify(index)


@pytest.mark.filterwarnings("ignore")
def test_inductors_kernels_are_built_in_one_run(program_of, monkeypatch, as_in_a_worker):
    from torch._inductor.codecache import CppPythonBindingsCodeCache as Cache

    sources, load = [], Cache.load_pybinding
    monkeypatch.setattr(Cache, "load_pybinding", lambda *a: sources.append(a[1]) or load(*a))
    program = program_of(
        lambda x: (x.sin() @ x.cos().T).exp().sum(1),
        torch.rand(3, 4),
        other=[torch.rand(5, 4)],
        dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}],
    )
    assert fuzz.check(program, "inductor") == "ok"
    assert len(sources) == 1 and "kernel_1(" in sources[0]
