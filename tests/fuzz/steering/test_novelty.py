from dataclasses import replace
from functools import reduce

import torch

from corpus.program import GRADIENT, CallerStep
from fuzz.oracle.verdict import Outcome, Signature
from fuzz.steering.novelty import Tried
from fuzz.steering.support import lacking_cells
from fuzz.triage.traits import sites

X = torch.ones(2, 3)


def favourite(tried, *programs):
    return max(programs, key=lambda each: tried.promise(each, sites(each)))


def test_what_has_been_tried_gives_way_to_what_has_not(program_of):
    programs = [program_of(lambda x: x * 1.5, each) for each in (X.long(), X.half())]
    for old, new in (programs, programs[::-1]):
        tried = Tried()
        for _ in range(8):
            tried.note(old, sites(old))
        assert favourite(tried, old, new) is new


def test_an_op_of_every_model_goes_before_a_rare_one(program_of):
    rare, common = program_of(torch.sinc, X), program_of(torch.tanh, X)
    assert favourite(Tried(), rare, common) is common


def test_training_is_tried_on_few_ops_and_a_flat_program_on_many(program_of):
    names = "sin cos tanh abs neg relu sigmoid erf floor ceil sign exp atan sqrt log round".split()  # noqa: SIM905
    few, many = (
        program_of(lambda x, n=n: reduce(lambda y, op: getattr(y, op)(), names[:n], x), X)
        for n in (4, 16)
    )
    assert favourite(Tried(), few, many) is many
    few, many = (replace(p, acts=(CallerStep(GRADIENT, p.inputs[0].name),)) for p in (few, many))
    assert favourite(Tried(), many, few) is few


def test_a_dtype_that_keeps_being_refused_loses_its_appeal(program_of):
    tried, half, plain = Tried(), program_of(torch.tanh, X.half()), program_of(torch.tanh, X)
    assert favourite(tried, plain, half) is half
    for function in (torch.sin, torch.cos, torch.exp, torch.abs, torch.neg, torch.relu, torch.erf):
        tried.note_support(*sites(program_of(function, X.half())), False)
    for function in (torch.log, torch.sqrt, torch.floor, torch.ceil, torch.sigmoid, torch.sign):
        tried.note_support(*sites(program_of(function, X.half())), False)
    assert favourite(tried, half, plain) is plain


def test_a_refusal_is_not_blamed_on_an_op_that_only_meets_another(program_of):
    def check(program):
        lacks_tanh = any(call.operator == "tanh" for call in program.ops)
        return Outcome(
            "unsupported", signature=Signature(words="no kernel" if lacks_tanh else "no output")
        )

    program = program_of(lambda x: x.neg().sin().tanh().abs(), X)
    assert lacking_cells(program, sites(program), check(program), check) == {("tanh", "float32")}
