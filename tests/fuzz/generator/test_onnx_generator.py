"""Generated ONNX models: valid, varied, within their settings, and no trap for a right runtime."""

import numpy as np
import onnx
import pytest
from hypothesis import HealthCheck, find, settings

import fuzz
from corpus.errors import InputError
from corpus.onnx.intake import read_onnx
from corpus.onnx.write import to_model
from corpus.program import Program
from fuzz.generator import Settings
from fuzz.generator.onnx import grow
from fuzz.generator.stream import Guide, Stream
from fuzz.triage.traits import sites


def drawn(count, guide=None, **given):
    stream = Stream(Settings(language="onnx", **given))
    return [stream.program(1, index, guide) for index in range(count)]


@pytest.fixture(scope="module")
def programs():
    return drawn(400)


@pytest.fixture(scope="module")
def models(programs):
    return [to_model(each) for each in programs]


def test_every_model_passes_the_full_checker(models):
    for model in models:
        onnx.checker.check_model(model, full_check=True)
    assert len({node.op_type for model in models for node in model.graph.node}) >= 125


def test_every_operator_of_the_table_can_be_drawn():
    for name in grow.operators():
        grow.plan(Settings(language="onnx", ops=(name, *_needed_by(name))))


def _needed_by(name):
    if "Sequence" in name:
        return ("SequenceConstruct", "SequenceAt")
    needs = {"If": ("Add",), "Loop": ("Add", "Identity"), "Scan": ("Add",)}
    return {**needs, "MaxUnpool": ("MaxPool",)}.get(name, ())


def test_models_span_the_opsets_and_the_edge_cases(programs, models):
    opsets = {model.opset_import[0].version for model in models}
    assert opsets == set(range(11, onnx.defs.onnx_opset_version() + 1))
    traits = {trait for each in programs for site in sites(each) for trait in site.traits}
    assert traits >= {"dynamic", "empty", "0-dim", "negative dim", "huge argument", "nonfinite"}
    assert any(
        {each.name for each in model.graph.output} & set(node.input)
        for model in models
        for node in model.graph.node
    )


def test_a_setting_comes_as_an_attribute_an_input_an_initialiser_and_a_constant():
    ways = set()
    for model in map(to_model, drawn(150, ops=("Unsqueeze", "Constant"), max_ops=3)):
        held = {each.name: "input" for each in model.graph.input}
        held |= {each.name: "initialiser" for each in model.graph.initializer}
        for node in (each for each in model.graph.node if each.op_type == "Unsqueeze"):
            ways.add("attribute" if node.attribute else held.get(node.input[1], "constant"))
    assert ways == {"attribute", "input", "initialiser", "constant"}


def test_models_keep_to_their_settings():
    given = {"dtypes": ("float64",), "min_ops": 5, "max_ops": 5, "max_elements": 40}
    for program in drawn(40, exclude_ops=("Add",), exclude_features=("dynamic",), **given):
        assert len(program.calls) == 5 and not program.is_dynamic
        assert "Add" not in {call.operator for call in program.calls}
        assert {str(each.value().dtype) for each in program.arguments} == {"torch.float64"}
        assert max(each.value().numel() for each in program.inputs) <= 40


def test_a_seed_gives_the_same_models(models):
    assert [to_model(each) for each in drawn(20)] == models[:20]


def test_a_guide_keeps_out_an_operator_and_an_opset():
    guide = Guide()
    for name in ("Relu", "opset 18"):
        guide.avoid(name)
    calls = [call for each in drawn(40, guide, ops=("Relu", "Neg")) for call in each.calls]
    assert {call.operator for call in calls} == {"Neg"}
    assert "onnx.Neg.18" not in {call.op for call in calls}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"ops": ("add",)}, "no operator of ONNX"),
        ({"ops": ("Sotfmax",)}, "did you mean Softmax"),
        ({"ops": ("And",), "dtypes": ("float32",)}, "no node of And fits"),
        ({"features": ("inplace",)}, "no feature inplace"),
        ({"ops": ("If", "Add"), "exclude_features": ("control-flow",)}, "needs the feature"),
    ],
)
def test_settings_that_no_model_fits_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        drawn(1, **given)


def test_integer_arithmetic_never_overflows():
    for program in drawn(60, ops=("Mul",), dtypes=("int8",), features=("special",), max_ops=1):
        held = {each.name: each.value().numpy().astype(int) for each in program.inputs}
        product = np.multiply(*(held[ref.name] for ref in program.calls[0].args))
        assert product.min() >= -128 and product.max() <= 127


def test_float_models_raise_no_alarm_on_an_unoptimised_runtime():
    verdicts = [fuzz.check(p, "onnxruntime,optimise=none") for p in drawn(80, dtypes=("float32",))]
    assert [each.detail for each in verdicts if each.is_bug] == []
    assert verdicts.count("ok") > 55


def test_hypothesis_shrinks_a_model():
    def has_a_relu(program: Program) -> bool:
        return any(call.operator == "Relu" for call in program.calls)

    how = settings(database=None, derandomize=True, suppress_health_check=list(HealthCheck))
    strategy = fuzz.programs(language="onnx", ops=["Add", "Neg", "Relu"], max_ops=4)
    smallest = find(strategy, has_a_relu, settings=how)
    assert [call.operator for call in smallest.calls] == ["Relu"]
    assert "onnx.parser.parse_model" in repr(smallest)


def test_generated_files_are_read_back_with_their_inputs(cli):
    made = cli("gen", "--language", "onnx", "--count", 3, "--seed", 1, "--out", "m", "--json")
    files = sorted((cli.folder / "m").iterdir())
    assert made.status == 0 and [each.suffix for each in files] == [".onnx"] * 3
    for path, program in zip(files, drawn(3), strict=True):
        read = read_onnx(path).program
        for old, new in zip(program.arguments, read.arguments, strict=True):
            assert new.value().nan_to_num().equal(old.value().nan_to_num())
