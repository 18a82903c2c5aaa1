"""What counts as the same failure, before anything is reduced."""

import pytest
import torch

from fuzz import targets
from fuzz.findings.details import Known
from fuzz.oracle.judge import judge_program
from fuzz.oracle.verdict import Outcome
from fuzz.steering.known import Triggers, recognise
from fuzz.triage.traits import sites, trigger_of

COMPILER = """
from torch.overrides import TorchFunctionMode

def require(holds, message):
    if not holds:
        raise ValueError(message)

class Mode(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        name = getattr(func, "__name__", "")
        if name in ("sin", "cos"):
            raise ValueError(f"{name} is unknown to this {'old' if name == 'sin' else 'new'} table")
        require(name != "exp", "the exponent overflows its register")
        require(name != "log", "a logarithm needs a positive operand")
        if name == "tanh":
            return func(*args).float() + (0 if args[0].element_size() == 2 else 1)
        return func(*args, **kwargs or {})

def build(module, *_):
    def compiled(*inputs):
        with Mode():
            return module(*inputs)
    return compiled
"""
X = torch.ones(2)


@pytest.fixture
def check(tmp_path):
    (path := tmp_path / "compiler_under_test.py").write_text(COMPILER)
    return lambda program: judge_program(program, targets.parse(f"{path}:build"))


def knowing(program, outcome):
    return Triggers([Known("a/0", outcome.signature, trigger_of(sites(program)))])


def test_one_line_is_one_bucket_whatever_its_message_says(check, program_of):
    sin, cos = (check(program_of(each, X)) for each in (torch.sin, torch.cos))
    assert sin.signature.words != cos.signature.words and sin.is_same_failure(cos)


def test_a_shared_check_is_passed_over_for_the_line_that_calls_it(check, program_of):
    exp, log = (check(program_of(each, X)) for each in (torch.exp, torch.log))
    assert not exp.is_same_failure(log)
    assert "exponent" in COMPILER.splitlines()[exp.raised_at[1] - 1]


def test_a_known_crash_is_counted_without_a_compile(check, program_of):
    first, other = program_of(torch.sin, X), program_of(lambda x: (x + 1).sin().neg(), X)
    assert recognise(other, check(other), knowing(first, check(first)), None) == (["a/0"], None)


def test_a_known_dtype_excuses_no_wrong_value_of_that_op(check, program_of):
    half, single = program_of(torch.tanh, X.half()), program_of(torch.tanh, X)
    anywhere = Triggers([Known("a/0", check(half).signature, (("tanh", ()),))])
    assert recognise(single, outcome := check(single), anywhere, check) == ([], (single, outcome))


def test_a_known_dtype_excuses_what_it_breaks_further_on(check, program_of):
    half = program_of(torch.tanh, X.half())
    product = program_of(lambda x, y: x.tanh() @ y, X.half(), X.half())
    assert (outcome := check(product)).verdict == "crash"
    assert recognise(product, outcome, knowing(half, check(half)), check) == (["a/0"], None)
    assert not outcome.is_same_failure(Outcome("ok"))


@pytest.mark.parametrize(
    ("target", "file", "function", "is_named"),
    [
        ("tvm", "relax/frontend/onnx/onnx_frontend.py", "Expand._impl_v13", True),
        (
            "tvm",
            "relax/frontend/onnx/onnx_frontend.py",
            "ONNXGraphImporter._convert_operator",
            False,
        ),
        ("inductor", "torch/_inductor/lowering.py", "cat", True),
        ("inductor", "torch/_inductor/output_code.py", "CompiledFxGraph.__call__", False),
        ("inductor", "torch/_inductor/cpp_builder.py", "_run_compile_cmd", False),
        ("inductor", "torch/_inductor/fx_passes/post_grad.py", "post_grad_passes", False),
    ],
)
def test_no_general_caller_is_blamed(target, file, function, is_named):
    assert targets.parse(target).target.is_op_code(file, function) == is_named
