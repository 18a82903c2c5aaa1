import torch
from torch.export import Dim

from reducer.explain import explain


def explained(program, fails):
    asked = []
    explanation = explain(program, lambda batch: asked.extend(batch) or list(map(fails, batch)))
    assert len(asked) <= 12
    return explanation


def test_a_dtype_that_matters_is_named_with_those_that_pass(program_of, fault):
    program = program_of(lambda x: x.sin(), torch.zeros(1, dtype=torch.float64))
    found = explained(program, fault("sin", lambda x: x.dtype == torch.float64))
    assert found.sentences == (
        "fails with float64, passes with float32 and float16",
        "any shape",
        "any values",
    )
    assert found.needs == {"dtype"}


def test_a_threshold_is_reported(program_of, fault):
    program = program_of(lambda x: x.argmin(1), torch.zeros(1, 33))
    found = explained(program, fault("argmin", lambda x, *_: x.shape[1] > 32))
    assert "fails from 33 elements in dim 1 of the first input; passes at 32" in found.sentences
    assert found.needs == {"size"}


def test_dynamism_strides_and_special_values_are_told_apart(program_of, fault):
    x = torch.full((2, 2), float("nan")).t()
    program = program_of(lambda x: x.relu(), x, dynamic_shapes=({0: Dim.DYNAMIC},))
    assert explained(program, lambda each: each.is_dynamic).needs == {"dynamic"}
    assert explained(program, fault("relu", lambda x: not x.is_contiguous())).needs == {"strides"}
    assert explained(program, fault("relu", lambda x: x.isnan().any())).needs == {"nonfinite"}
    assert explained(program, fault("relu", lambda x: len(x) == 2)).needs == {"shape"}


def test_the_dtype_of_an_index_is_not_the_one_that_is_varied(program_of, fault):
    program = program_of(lambda x, i: x[i], torch.zeros(1), torch.tensor([0]))
    found = explained(program, fault("index", lambda x, _: (x == 0).all()))
    assert found.needs == {"values"} and found.sentences[0].startswith("fails with float32")


def test_values_that_only_have_to_differ_are_not_called_any_values(program_of, fault):
    program = program_of(lambda x: x.flip(0), torch.arange(2.0))
    found = explained(program, fault("flip", lambda x, _: x[0] != x[1]))
    assert found.sentences[-2:] == (
        "larger shapes fail too",
        "fails with random values too, passes with all ones",
    )
    assert not found.needs
