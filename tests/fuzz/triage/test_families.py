from dataclasses import replace

import pytest
import torch

from corpus.program import Act
from fuzz.oracle.verdict import Outcome, Signature
from fuzz.targets.dynamo import AOT_AUTOGRAD
from fuzz.triage.families import family_of

X = torch.ones(2, 2)


def under_autocast(program):
    calls = tuple(replace(call, autocast=torch.bfloat16) for call in program.calls)
    return replace(program, calls=calls)


def test_a_region_that_casts_nothing_is_one_bug_and_a_cast_is_another(program_of):
    stack, flip, product = (
        family_of(under_autocast(program_of(function, X)), Outcome("crash"))
        for function in (lambda x: torch.stack([x]), lambda x: x.flip(0), lambda x: x @ x)
    )
    assert stack == flip is not None
    assert product is None


def test_one_frame_under_one_aliasing_is_one_bug_whatever_the_view_says(program_of):
    def family(function, kind, error):
        program = replace(program_of(function, X), acts=(Act(kind),))
        pinned = Signature("crash", "run", error, "gen_alias_from_base", error)
        return family_of(program, Outcome("crash", error, "run", pinned), AOT_AUTOGRAD)

    transposed = family(torch.t, "overlapping inputs", "RuntimeError")
    assert transposed == family(torch.ravel, "overlapping inputs", "AssertionError")
    assert transposed != family(torch.t, "gradient", "RuntimeError")


@pytest.mark.parametrize(
    ("detail", "is_shared"),
    [
        ("(op_type:Round): X typestr: T, has unsupported type: tensor(int64)", True),
        ("(op_type:IsNaN): X typestr: T1, has unsupported type: tensor(int64)", True),
        ("(op_type:GatherND): indices typestr: tensor(int64), has unsupported type", False),
    ],
)
def test_a_dtype_that_an_onnx_op_lacks_is_one_finding(detail, is_shared, program_of):
    outcome = Outcome("crash", detail, "onnx-check")
    assert bool(family_of(program_of(torch.neg, X), outcome)) == is_shared
