import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16

from corpus.onnx.intake import read_onnx
from corpus.onnx.script import print_model
from corpus.program.edit import anonymous
from fuzz.tasks.diff import between_files
from fuzz.tasks.requests import File

X = np.random.default_rng(1).standard_normal((8, 32)).astype("float32")


def chain(gain=1.0):
    """Three products, each with a bias and a Relu. `gain` scales the second."""
    draw, nodes, weights, last = np.random.default_rng(0), [], [], "x"
    for at in range(3):
        weight = draw.standard_normal((32, 32)) / 5 * (gain if at == 1 else 1)
        for name, array in ((f"fc.{at}.weight", weight), (f"fc.{at}.bias", draw.random(32))):
            weights.append(numpy_helper.from_array(array.astype("float32"), name))
        for op, more in (("MatMul", [f"fc.{at}.weight"]), ("Add", [f"fc.{at}.bias"]), ("Relu", [])):
            name = f"/fc.{at}/{op}"
            nodes.append(helper.make_node(op, [last, *more], [last := f"{name}_out"], name))
    ends = [[helper.make_tensor_value_info(n, TensorProto.FLOAT, X.shape)] for n in ("x", last)]
    graph = helper.make_graph(nodes, "chain", *ends, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


@pytest.fixture
def diff(tmp_path):
    def run(first, second):
        onnx.save(first, tmp_path / "a.onnx")
        onnx.save(second, tmp_path / "b.onnx")
        np.savez(tmp_path / "x.npz", x=X)
        given = File(str(tmp_path / "a.onnx"), inputs=str(tmp_path / "x.npz"))
        found = between_files(given, File(str(tmp_path / "b.onnx")), lambda stage: None)
        return [row.name for row in found.rows if row.outcome.is_bug], found

    return run


def quantised(model, folder, form):
    class Reader(quantization.CalibrationDataReader):
        batches = iter([{"x": X}])

        def get_next(self):
            return next(self.batches, None)

    onnx.save(model, folder / "float.onnx")
    paths = folder / "float.onnx", folder / "quantised.onnx"
    if form == "dynamic":
        quantization.quantize_dynamic(*paths)
    else:
        quantization.quantize_static(*paths, Reader(), quantization.QuantFormat[form])
    return onnx.load(paths[1])


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
def test_quantising_is_no_fault_but_a_wrong_scale_is(diff, tmp_path, form):
    small = quantised(chain(), tmp_path, form)
    wrong, found = diff(chain(), small)
    assert not wrong and found.outcome.verdict == "ok" and len(found.rows) >= 6
    scale = next(each for each in small.graph.initializer if each.name == "fc.1.weight_scale")
    scale.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(scale) * 0.8, scale.name))
    assert diff(chain(), small)[0] == ["/fc.1/MatMul"]


def test_half_precision_is_no_fault_but_an_overflow_is(diff):
    def halved(model):
        return convert_float_to_float16(model, keep_io_types=True, max_finite_val=65504.0)

    def in_order(model):
        from onnxruntime.transformers.onnx_model import OnnxModel

        OnnxModel.graph_topological_sort(model.graph)
        return model

    assert diff(chain(), in_order(halved(chain())))[0] == []
    wrong, found = diff(chain(3e4), in_order(halved(chain(3e4))))
    assert wrong[0] == "/fc.1/MatMul" and "not finite in float16" in found.outcome.detail


def test_layers_are_matched_by_their_operands_where_the_names_differ(diff):
    other = onnx.compose.add_prefix(chain(1.001), "other_")
    wrong, found = diff(chain(), other)
    assert wrong == ["/fc.1/MatMul"] and len(found.rows) == 9 and found.rows[-1].inherits


def test_the_command_takes_two_models_and_a_repro_keeps_their_names(cli):
    onnx.save(chain(), cli.folder / "a.onnx")
    onnx.save(chain(2), cli.folder / "b.onnx")
    ran = cli("diff", "a.onnx", "b.onnx", "--json")
    assert (ran.status, ran.json["first"]) == (1, "/fc.1/MatMul")
    assert cli("diff", "a.onnx", "b.onnx", "--target", "llvm").status == 2
    program = read_onnx(cli.folder / "a.onnx").program
    text = print_model(program).source
    assert "parse_model" in text and "/fc.1/MatMul" in text and '"fc.1.weight"' in text
    assert "fc.1" not in print_model(anonymous(program)).source
