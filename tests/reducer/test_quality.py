"""How small and how canonical results are, against faults planted in the predicate."""

from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from torch.export import Dim

from corpus.errors import InvalidProgramError
from corpus.program import Ref
from corpus.program.eager import evaluate
from reducer import reduce
from reducer.driver import search
from reducer.order import fingerprint


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def operators(program):
    return [call.operator for call in program.ops]


def shapes(program, binding=0):
    return [tuple(each.value(binding).shape) for each in program.inputs]


def ten_ops(x, y):
    z = (x.sin() * y).transpose(0, 2).cumsum(1, dtype=torch.float64)
    return (z + 2.5).reshape(-1, 3).softmax(0).sum(1), z.abs().amax()


def test_unlike_programs_with_one_bug_reduce_to_the_same_program_in_few_checks(program_of, fault):
    first = program_of(ten_ops, torch.randn(3, 4, 5).half(), torch.randn(5))
    second = program_of(lambda x: x.t().cumsum(-1) > 0, torch.arange(6).reshape(2, 3).byte())
    fails = fault("cumsum")
    results = [search(each, lambda batch: list(map(fails, batch))) for each in (first, second)]
    assert fingerprint(results[0].program) == fingerprint(results[1].program)
    assert torch.equal(results[0].program.inputs[0].value(), torch.ones(1))
    assert max(each.checks for each in results) <= 20


def test_a_failure_that_needs_size_is_bisected_to_its_threshold(program_of, fault):
    program = program_of(lambda x, y: (x + y).argmin(1), torch.randn(7, 5000), torch.randn(5000))
    reduced = reduce(program, fault("argmin", lambda x, *_: x.dim() == 2 and x.shape[1] >= 33))
    assert shapes(reduced) == [(1, 33)]


def test_equal_sizes_move_together_only_where_they_must(program_of, fault):
    program = program_of(lambda a, b: a @ b, torch.randn(16, 16), torch.randn(16, 16))
    reduced = reduce(program, fault("matmul", lambda a, b: b.dim() == 2 and b.shape[0] >= 5))
    assert shapes(reduced) == [(5,), (5, 1)]


def test_literal_shapes_follow_the_input(program_of):
    def heads(x):
        return F.layer_norm(x.view(2, 12, 4, 16).transpose(1, 2), (16,))

    program = program_of(heads, torch.randn(2, 12, 64))
    reduced = reduce(program, lambda each: operators(each) == operators(program))
    assert reduced.elements == 1


def test_indices_follow_the_table(program_of, fault):
    program = program_of(F.embedding, torch.tensor([[7, 29999]]), torch.randn(30000, 16))
    reduced = reduce(program, fault("embedding", lambda table, ids: len(table) >= 100))
    assert sorted(shapes(reduced)) == [(1,), (100, 1)]


@pytest.mark.parametrize("component", [float("nan"), -0.375])
def test_the_one_value_that_matters_is_found(program_of, fault, component):
    x = torch.randn(6, 40)
    x[4, 29] = component
    fails = fault("relu", lambda x: x.isclose(torch.tensor(component).to(x), equal_nan=True).any())
    (value,) = reduce(program_of(lambda x: x.relu(), x), fails).inputs[0].values
    torch.testing.assert_close(value, torch.tensor([component]), equal_nan=True)


def test_needed_dtypes_arguments_and_strides_stay(program_of, fault):
    def pool(x):
        return F.avg_pool2d(x.transpose(2, 3), 3, 2, 1, ceil_mode=True, divisor_override=7)

    def trips(x, *args):
        return x.dtype == torch.float64 and len(args) == 6 and not x.is_contiguous()

    reduced = reduce(program_of(pool, torch.randn(2, 3, 9, 8).double()), fault("avg_pool2d", trips))
    (call,) = reduced.calls
    assert call.args[1:] == ((1, 1), (), (0, 0), False, True, 1)
    assert reduced.elements == 4


def test_narrow_integers_share_one_stand_in(program_of, fault):
    program = program_of(lambda x: x.cumsum(0), torch.tensor([90, 120], dtype=torch.uint8))
    fails = fault("cumsum", lambda x, *_: not x.is_floating_point() and x.element_size() < 8)
    assert reduce(program, fails).inputs[0].value().dtype == torch.int32


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(8, 8)

    def forward(self, x):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            return self.layer(x.relu()).reshape(x.shape[0] * x.shape[1], 8).add_(1)


@pytest.mark.parametrize("others", [(), ((torch.ones(7, 4, 8),), (torch.ones(9, 3, 8),))])
def test_only_the_dynamism_and_autocast_that_are_needed_stay(program_of, others):
    dynamic = ({0: Dim.DYNAMIC, 1: Dim.DYNAMIC},)
    program = program_of(Block(), torch.randn(5, 6, 8), others=others, dynamic_shapes=dynamic)

    def fails(each):
        return each.is_dynamic and any(c.operator == "linear" and c.autocast for c in each.calls)

    reduced = reduce(program, fails)
    assert [(c.operator, c.autocast) for c in reduced.calls] == [("linear", torch.float16)]
    assert {each.role for each in reduced.inputs} == {"input"}
    assert sorted(len(each.dynamic) for each in reduced.inputs) == [0, 1]
    assert reduced.bindings <= 2
    assert reduced.elements <= 4
    plain = reduce(program, lambda each: any(name.startswith("add") for name in operators(each)))
    assert [(c.op, c.autocast) for c in plain.calls] == [("aten.add.Tensor", None)]
    assert (plain.is_dynamic, plain.bindings) == (False, 1)


def test_a_write_through_a_view_survives(program_of):
    def shift(x, y):
        x[2:] = x[:-2].clone()
        return x.sum(0) + y.exp()

    def fails(each):  # as if the protective copy were dropped
        bare = [
            replace(c, op="aten.alias.default") if c.operator == "clone" else c for c in each.calls
        ]
        try:
            evaluate(replace(each, calls=tuple(bare)))
        except InvalidProgramError as error:
            return "single memory location" in str(error)
        return False

    program = program_of(shift, torch.randn(6, 8), torch.randn(8))
    reduced = reduce(program, fails)
    assert operators(reduced)[-1] == "copy_"
    assert reduced.outputs == (Ref(reduced.inputs[0].name),)
    assert reduced.elements <= 3


def test_a_composite_op_gives_way_to_the_part_that_fails(program_of):
    program = program_of(lambda x: F.hardswish(x), torch.randn(3))
    reduced = reduce(program, lambda each: bool({"hardswish", "clamp"} & set(operators(each))))
    assert operators(reduced) == ["clamp"]


def test_candidates_bring_in_no_empty_tensor_and_no_nan(program_of):
    program = program_of(lambda x, y: x[3:] / y, torch.rand(9) + 1, torch.rand(6) + 1)
    reduced = reduce(program, lambda each: len(each.ops) == 2)
    (output,) = evaluate(reduced).outputs
    assert output.numel() == 1
    assert output.isfinite().all()


def test_lists_of_tensors_lose_entries(program_of, fault):
    program = program_of(lambda a, b, c: torch.cat([a, b, c, a], 1), *torch.randn(3, 2, 4))
    reduced = reduce(program, fault("cat", lambda tensors, *_: len(tensors) > 1))
    assert len(reduced.calls[0].args[0]) == 2
    assert set(shapes(reduced)) == {(1,)}


def test_sizes_that_are_tied_by_a_difference_or_a_ratio_shrink_together(program_of):
    def tied(a, b, c, d):
        return F.pad(a, (1, 2)) @ b, c.repeat_interleave(3) @ d

    program = program_of(tied, *map(torch.randn, (61, 64, 20, 60)))

    def fails(each):  # with the same padding and repeats
        return [call.args[1] for call in each.ops[::2]] == [(1, 2), 3] and len(each.ops) == 4

    assert shapes(reduce(program, fails)) == [(1,), (4,), (1,), (3,)]


def test_eager_is_not_given_bags_that_it_would_write_past(program_of, fault):
    def bags(table, ids, offsets):
        return F.embedding_bag(ids, table, offsets, mode="max", include_last_offset=True)

    program = program_of(bags, torch.randn(5, 3), torch.arange(4), torch.tensor([0, 2, 4]))
    counts = []

    def trips(table, ids, offsets, *options):
        counts.extend([len(offsets)] if options[4:5] == (True,) else [])
        return options[4:5] == (True,)

    reduce(program, fault("embedding_bag", trips))
    assert min(counts) == 2


def test_a_failure_at_multiples_of_a_width_reaches_the_first(program_of, fault):
    program = program_of(lambda x: x.sum(), torch.randn(4800))
    assert shapes(reduce(program, fault("sum", lambda x: x.numel() % 16 == 0))) == [(16,)]


def test_a_size_that_cannot_shrink_is_not_bisected_to_the_end(program_of, fault):
    fails = fault("sum", lambda x: x.numel() >= 500_000)
    program = program_of(lambda x: x.sum(), torch.ones(500_000))
    assert search(program, lambda batch: list(map(fails, batch))).checks <= 15


def test_a_nan_loses_its_payload(program_of):
    odd = torch.tensor([-65536, 0], dtype=torch.int32).view(torch.float32)

    def fails(program):
        values = [each.value() for each in program.inputs]
        return operators(program) == ["neg"] and values[0].isnan().sum() == 1 < values[0].numel()

    value = reduce(program_of(torch.neg, odd), fails).inputs[0].value()
    assert value[value.isnan()].view(torch.int32) == torch.tensor(torch.nan).view(torch.int32)
