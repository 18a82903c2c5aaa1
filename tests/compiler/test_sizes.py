import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from compiler.ir import sizes
from compiler.ir.layout import reshape_index
from compiler.ir.value import axes, compose

N, M = sizes.symbol("n", 1), sizes.symbol("m", 1)
ROW, COLUMN, LANE = sizes.variable("i", M), sizes.variable("j", N), sizes.variable("k", 4)
LEAVES = [N, M, ROW, COLUMN, LANE]

# name: (on sizes, on numbers)
OPERATIONS = {
    "add": (lambda a, b: a + b,) * 2,
    "sub": (lambda a, b: a - b,) * 2,
    "min": (sizes.minimum, min),
    "max": (sizes.maximum, max),
    "ge": (sizes.at_least, lambda a, b: int(a >= b)),
    "eq": (sizes.equal, lambda a, b: int(a == b)),
    "mul": (lambda a, b: a * b,) * 2,
    "div": (lambda a, b: a // b,) * 2,
    "mod": (lambda a, b: a % b,) * 2,
}
DIVISORS = st.sampled_from([2, 3, 4, 8, 12, N, M, ("mul", N, 4), ("add", N, 1), ("mul", N, M)])
TREES = st.recursive(
    st.sampled_from(LEAVES) | st.integers(-4, 9),
    lambda trees: (
        st.tuples(st.sampled_from(["add", "add", "sub", "min", "max", "ge", "eq"]), trees, trees)
        | st.tuples(st.sampled_from(["mul", "div", "mod"]), trees, DIVISORS)
    ),
    max_leaves=7,
)


def build(tree, values=None):
    if not isinstance(tree, tuple):
        return tree if values is None else sizes.evaluate(tree, values)
    return OPERATIONS[tree[0]][values is not None](build(tree[1], values), build(tree[2], values))


def every_point():
    for n, m in itertools.product((1, 2, 5), (1, 3)):
        for rest in itertools.product(range(m), range(n), range(4)):
            yield dict(zip(map(sizes.atom_of, LEAVES), (n, m, *rest), strict=True))


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(TREES)
def test_simplification_keeps_the_value_and_bounds_are_true(tree):
    size = build(tree)
    low, joined = sizes.lower_bound(size), sizes.offset_of([size], [1])
    for point in every_point():
        expected = build(tree, point)
        assert sizes.evaluate(size, point) == sizes.evaluate(joined, point) == expected
        assert low is None or low <= expected


def test_a_flat_index_splits_back_into_its_parts():
    assert sizes.divide(ROW * N + COLUMN, N) == (ROW, COLUMN)


def test_a_reshape_and_its_inverse_cancel():
    old, new = (N, 4, M, 3), (N * 4, M * 3)
    assert compose(reshape_index(old, new), new, reshape_index(new, old)) == axes(old)


def test_a_reshape_of_contiguous_memory_needs_no_division():
    old, new = (2, 3, 10), (4, 15)
    offset = sizes.offset_of(reshape_index(old, new), sizes.contiguous_strides(old))
    assert offset == sizes.offset_of(axes(new), sizes.contiguous_strides(new))
