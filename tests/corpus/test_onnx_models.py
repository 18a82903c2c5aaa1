import numpy as np
import onnx
import pytest
import torch
from onnx.reference import ReferenceEvaluator

from corpus.errors import InputError
from corpus.onnx.arrays import to_array
from corpus.onnx.intake import read_onnx
from corpus.onnx.load import check
from corpus.onnx.reference import reference_name
from corpus.onnx.write import to_model
from corpus.program import codec
from corpus.program.eager import evaluate

LOOKUP = """g (int64[batch, length] ids) => (float[batch, length] y)
<float[7] table = {0.1, 1, 2, 3, 4, 5, 6}> { y = Gather(table, ids) }"""
GELU = "g (float[3] x) => (float[3] y) { y = com.microsoft.Gelu(x) }"
MODELS = {
    "lookup": LOOKUP,
    "several outputs": """g (float[4] x) => (float[2] y) {
        a, b = Split<num_outputs = 2>(x)
        y = Sub(b, a) }""",
    "omitted input": """g (float[4] x) => (float[4] y) {
        top = Constant<value = float {0.25}>()
        y = Clip(x, , top) }""",
    "branches": """g (float[2] x, bool flag) => (float[2] y) {
        doubled = Add(x, x)
        y = If(flag) <then_branch = a () => (float[2] t) { t = Neg(doubled) },
                      else_branch = b () => (float[2] t) { t = Mul(x, doubled) }> }""",
    "loop": """g (float[2] x) => (float[2] y) <int64 n = {3}, bool go = {1}> {
        y = Loop(n, go, x) <body = b (int64 i, bool c, float[2] v) => (bool d, float[2] w) {
            d = Identity(c)
            w = Add(v, x) }> }""",
    "sequence": """g (float[2, 3] x) => (float[1, 3] y) <int64 at = {1}> {
        rows = SplitToSequence(x)
        y = SequenceAt(rows, at) }""",
    "halves": """g (float16[3] x, bfloat16[3] z) => (float16[3] y, bfloat16[3] w)
        <float16[1] c = {15361}> { y = Mul(x, c)\n w = Identity(z) }""",
}


def run(model, program):
    pairs = zip(model.graph.input, program.arguments, strict=True)
    feed = {declared.name: to_array(each.value()) for declared, each in pairs}
    return [each.tobytes() for each in ReferenceEvaluator(model).run(None, feed)]


def run_script(program, folder):
    printed = program.dialect.print(program, doc='a """ title', data_name="small.onnx")
    (folder / "small.onnx").write_bytes(printed.data)
    names = {"__file__": str(folder / "small.py")}
    exec(printed.source, names)
    return printed.source, names


@pytest.mark.parametrize("name", MODELS)
def test_a_model_means_the_same_when_stored_written_and_printed(name, onnx_file, tmp_path):
    read = read_onnx(onnx_file(MODELS[name]))
    program, expected = codec.loads(codec.dumps(read.program)), run(read.case.onnx, read.program)
    assert [to_array(each).tobytes() for each in evaluate(program).outputs] == expected
    check(model := to_model(program))
    assert run(model, program) == expected
    assert [each.version for each in model.opset_import] == [18]
    source, names = run_script(program, tmp_path)
    assert "parse_model" in source and "torch" not in source
    results = ReferenceEvaluator(names["model"]).run(None, names["inputs"])
    assert [each.tobytes() for each in results] == expected
    again = read_onnx(tmp_path / "small.onnx")
    assert run(again.case.onnx, again.program) == expected


def test_large_irregular_data_is_read_from_the_file_beside_the_script(onnx_file, tmp_path):
    weights = ", ".join(str(at / 7) for at in range(300))
    text = f"g (float[300] x) => (float[300] y) <float[300] w = {{{weights}}}> {{ y = Mul(x, w) }}"
    read = read_onnx(onnx_file(text))
    source, names = run_script(read.program, tmp_path)
    (result,) = ReferenceEvaluator(names["model"]).run(None, names["inputs"])
    assert [result.tobytes()] == run(read.case.onnx, read.program)
    assert len(source) < 1200


def test_text_in_an_attribute_stays_text(onnx_file, tmp_path):
    path = onnx_file(
        """g (float[1] x) => (float[1] y) { s = Constant<value_string = "">()\n y = Neg(x) }"""
    )
    model, text = onnx.load(path), b'\\"""); raise SystemExit #\n\r\x1b'
    model.graph.node[0].attribute[0].s = text
    onnx.save(model, path)
    _, names = run_script(read_onnx(path).program, tmp_path)
    assert names["model"].graph.node[0].attribute[0].s == text


def test_made_up_indices_are_valid_and_varied(onnx_file):
    (ids,) = read_onnx(onnx_file(LOOKUP), dims={"length": 20}).program.arguments
    assert [tuple(each.shape) for each in ids.values] == [(2, 20), (3, 20)]
    assert ids.value().unique().tolist() == list(range(7))


def test_a_made_up_divisor_is_never_zero(onnx_file):
    path = onnx_file("g (int32[50] a, int32[50] b) => (int32[50] y) { y = Div(a, b) }")
    assert read_onnx(path).program.arguments[1].value().all()


def test_symbols_of_equal_size_stay_apart(onnx_file):
    path = onnx_file("g (float[n] a, float[m] b, float[n] c) => (float[n] y) { y = Sum(a, b, c) }")
    inputs = to_model(codec.loads(codec.dumps(read_onnx(path).program))).graph.input
    a, b, c = (each.type.tensor_type.shape.dim[0].dim_param for each in inputs)
    assert a == c != b


def test_inputs_come_from_a_file_that_fits(onnx_file, tmp_path):
    path, file = onnx_file(LOOKUP), tmp_path / "inputs.npz"
    np.savez(file, ids=np.array([[6, 1]]))
    assert evaluate(read_onnx(path, file).program).outputs[0].tolist() == [[6, 1]]
    for arrays, cause in [
        ({"other": np.zeros(1)}, "no numbers for the input 'ids'"),
        ({"ids": np.zeros((1, 2))}, r"has float64\[1, 2\]"),
        ({"ids": np.array([[7]])}, "reference evaluator rejects onnx.Gather"),
    ]:
        np.savez(file, **arrays)
        with pytest.raises(InputError, match=cause):
            read_onnx(path, file)
    with pytest.raises(InputError, match=r"no symbolic dim 'rows'\. It has: batch, length"):
        read_onnx(path, dims={"rows": 2})


def test_a_truncated_or_invalid_model_is_refused(onnx_file):
    path = onnx_file(LOOKUP)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"truncated|not valid"):
            read_onnx(path)
    with pytest.raises(InputError, match=r"not valid: ONNX's checker says.*Add"):
        read_onnx(onnx_file("g (float[2] a, int64[2] b) => (float[2] y) { y = Add(a, b) }"))


def test_external_data_is_read_only_from_the_models_folder(onnx_file, tmp_path):
    model, folder = onnx.load(onnx_file(LOOKUP)), tmp_path / "sent"
    folder.mkdir()
    table = model.graph.initializer[0]
    table.CopyFrom(onnx.numpy_helper.from_array(np.arange(7, dtype=np.float32), "table"))
    path, data = folder / "model.onnx", folder / "data"
    onnx.save(model, path, save_as_external_data=True, location="data", size_threshold=0)
    assert torch.equal(read_onnx(path).program.inputs[-1].value(), torch.arange(7.0))
    data.write_bytes(data.read_bytes()[:-1])
    with pytest.raises(InputError, match="is truncated"):
        read_onnx(path)
    data.rename(tmp_path / "data")
    with pytest.raises(InputError, match="'data', is missing"):
        read_onnx(path)
    data.symlink_to(tmp_path / "data")
    for location in ("data", "../data", str(tmp_path / "data")):
        table.external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(InputError, match="outside the model's folder"):
            read_onnx(path)


def test_onnx_runtime_stands_in_unless_it_is_the_target(onnx_file):
    path = onnx_file(GELU, opsets='"" : 18, "com.microsoft" : 1')
    program = read_onnx(path).program
    assert reference_name(program) == "ONNX Runtime without optimisations"
    expected = torch.nn.functional.gelu(program.arguments[0].value())
    torch.testing.assert_close(evaluate(program).outputs[0], expected)
    with pytest.raises(InputError, match=r"custom op com\.microsoft\.Gelu has no reference"):
        read_onnx(path, may_stand_in=False)


def test_onnx_runtime_stands_in_for_a_slow_op_only_when_it_is_large(onnx_file):
    path = onnx_file("""g (float[1, 1, n] x) => (float[1, 1, m] y) {
        p = MaxPool<kernel_shape = [2]>(x)\n y = Neg(p) }""")
    assert reference_name(read_onnx(path).program) == "ONNX's reference evaluator"
    assert "for MaxPool" in reference_name(read_onnx(path, dims={"n": 20_000}).program)


def test_a_model_of_another_domain_gains_no_opset(onnx_file):
    graph = "g (float[3] x) => (float[3] y) { y = ai.onnx.ml.Binarizer(x) }"
    model = to_model(read_onnx(onnx_file(graph, opsets='"ai.onnx.ml" : 1')).program)
    assert [(each.domain, each.version) for each in model.opset_import] == [("ai.onnx.ml", 1)]


def test_a_custom_op_needs_a_function(onnx_file):
    graph, opsets = GELU.replace("com.microsoft", "mine"), '"" : 18, "mine" : 1'
    with pytest.raises(InputError, match=r"custom op mine\.Gelu has no reference"):
        read_onnx(onnx_file(graph, opsets=opsets))
    function = '<domain: "mine", opset_import: ["" : 18]> Gelu (a) => (b) { b = Neg(a) }'
    program = read_onnx(onnx_file(graph + function, opsets=opsets)).program
    assert [call.op for call in program.calls] == ["onnx.Neg.18"]
