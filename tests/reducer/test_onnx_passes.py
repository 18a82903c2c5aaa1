import onnx
import torch

import reducer
from corpus.onnx.intake import read_onnx
from corpus.onnx.write import to_model
from corpus.program.eager import evaluate

MODEL = """g (int64[batch, 6] ids, float[batch, 6, 8] x) => (float[batch, 48] y)
<int64[1] first = {0}, int64[1] rest = {-1}, int64[2] size = {30, 8}, float top = {3}> {
    table = ConstantOfShape<value = float[1] {0.5}>(size)
    rows = Gather(table, ids)
    sum = Add(rows, x)
    flag = Constant<value = bool {1}>()
    chosen = If(flag) <then_branch = a () => (float[batch, 6, 8] t) { t = Neg(sum) },
                       else_branch = b () => (float[batch, 6, 8] t) { t = Abs(sum) }>
    leaky = LeakyRelu<alpha = 0.3>(chosen)
    clipped = Clip(leaky, , top)
    shape = Shape(x)
    batch = Gather(shape, first)
    flat = Concat<axis = 0>(batch, rest)
    y = Reshape(clipped, flat)
}"""


def reduced(path, *operators, holds=lambda program: True):
    """Every candidate must pass the checker, at the model's opset."""

    def still_fails(program):
        onnx.checker.check_model(model := to_model(program), full_check=True)
        assert [each.version for each in model.opset_import] == [18]
        return {call.operator for call in program.calls} >= set(operators) and holds(program)

    return reducer.reduce(read_onnx(path).program, still_fails)


def test_shape_arithmetic_becomes_a_constant_and_symbols_get_sizes(onnx_file):
    program = reduced(onnx_file(MODEL), "Reshape")
    assert [call.operator for call in program.calls] == ["Reshape"]
    assert [each.role for each in program.inputs] == ["input", "buffer"]
    assert not program.is_dynamic and program.arguments[0].value().numel() == 1


def test_optional_inputs_and_attributes_go(onnx_file):
    program = reduced(onnx_file(MODEL), "LeakyRelu", "Clip")
    assert [(len(call.args), dict(call.kwargs)) for call in program.calls] == [(1, {}), (1, {})]


def test_a_table_shrinks_with_its_indices_to_the_size_that_matters(onnx_file):
    def has_five_rows(program):
        values = evaluate(program)
        return any(c.operator == "Gather" and len(values[c.args[0]]) >= 5 for c in program.calls)

    program = reduced(onnx_file(MODEL), holds=has_five_rows)
    assert [each.value().numel() for each in program.inputs] == [5, 1]
    assert torch.equal(program.inputs[0].value().flatten(), torch.ones(5))


def test_control_flow_is_kept_whole(onnx_file):
    (node,) = to_model(reduced(onnx_file(MODEL), "If")).graph.node
    assert [each.g.node[0].op_type for each in node.attribute] == ["Neg", "Abs"]


def test_a_symbol_stays_when_the_failure_needs_it(onnx_file):
    program = reduced(onnx_file(MODEL), "Clip", holds=lambda program: program.is_dynamic)
    assert (len(program.calls), program.bindings, program.inputs[0].dynamic) == (1, 1, (0,))


def test_a_dtype_and_a_negative_axis_stay_only_if_they_are_needed(onnx_file):
    path = onnx_file("g (double[2, 3] x) => (double[2, 3] y) { y = Softmax<axis = -2>(x) }")

    def has_an_axis(program):
        return "axis" in program.calls[0].kwargs

    plain = reduced(path, "Softmax", holds=has_an_axis)
    assert (plain.inputs[0].value().dtype, plain.calls[0].kwargs["axis"]) == (torch.float32, 0)
    wide = reduced(path, "Softmax", holds=lambda p: p.inputs[0].value().dtype == torch.float64)
    assert wide.inputs[0].value().dtype == torch.float64


def test_a_node_inside_a_body_is_taken_out_of_it(onnx_file):
    path = onnx_file("""g (float[3] x) => (float[3] y) <int64 n = {2}, bool go = {1}> {
        y = Loop(n, go, x) <body = b (int64 i, bool c, float[3] v) => (bool d, float[3] w) {
            d = Identity(c)
            w = If(c) <then_branch = t () => (float[3] r) { s = Sin(v)\n r = Add(s, x) },
                       else_branch = e () => (float[3] r) { r = Abs(v) }> }> }""")
    program = reduced(path, holds=lambda each: b"Sin" in to_model(each).SerializeToString())
    assert [call.operator for call in program.calls] == ["Sin"]
