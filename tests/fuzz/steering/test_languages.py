from collections import Counter

import pytest

from corpus.errors import InputError
from corpus.onnx.intake import read_onnx
from fuzz import targets
from fuzz.generator import Settings
from fuzz.oracle.verdict import Outcome, Signature
from fuzz.steering.languages import Split, languages_for
from fuzz.steering.support import lacking_cells
from fuzz.triage.traits import sites

BOTH = ("torch", "onnx")


@pytest.mark.parametrize(
    ("target", "given", "languages"),
    [
        *((name, {}, BOTH) for name in ("onnxruntime", "tvm", "openvino", "llvm")),
        ("inductor", {}, ("torch", "python")),
        ("dynamo:eager", {"language": "python"}, ("python",)),
        ("inductor", {"exclude_features": ("python",)}, ("torch",)),
        ("inductor", {"ops": ("add",)}, ("torch",)),
        ("onnx:theirs.py:name", {}, ("onnx",)),
        ("onnx:theirs.py:name", {"language": "torch"}, ("torch",)),
        ("tvm,frontend=torch", {}, ("torch",)),
        ("onnxruntime,exporter=torchscript", {}, ("torch",)),
        ("tvm", {"ops": ("Conv",)}, ("onnx",)),
        ("tvm", {"ops": ("add",)}, ("torch",)),
        ("llvm", {"features": ("inplace",)}, ("torch",)),
    ],
)
def test_a_target_gets_the_languages_that_hold_what_was_asked(target, given, languages):
    assert languages_for(targets.parse(target), Settings(**given)) == languages


@pytest.mark.parametrize("target", ["inductor", "tvm,frontend=torch"])
def test_onnx_is_refused_for_a_target_that_cannot_read_it(target):
    with pytest.raises(InputError, match="ONNX"):
        languages_for(targets.parse(target), Settings(language="onnx"))


def test_time_goes_to_the_language_that_yields_and_never_all_of_it():
    split, spent = Split(), Counter()
    for turn in range(400):
        language = split.next(BOTH)
        split.spend(language, 2, BOTH)
        spent[language] += 1
        if language == "onnx" and turn % 5 == 0:
            split.reward(language, is_targets_own=True)
    assert 0.7 < spent["onnx"] / 400 < 0.86


def test_no_campaign_draws_the_deprecated_exporter():
    drawn = (targets.parse(name).varied(1, n) for name in ("tvm", "onnxruntime") for n in range(40))
    assert {spec.options["exporter"] for spec in drawn} == {"dynamo"}


def test_a_refused_opset_is_not_held_against_an_op(onnx_file):
    program = read_onnx(onnx_file("g (float[2] x) => (float[2] y) { y = Neg(x) }")).program
    refusal = Outcome("unsupported", "opset 18 is too new", "build", Signature("refusal"))

    def check(each):
        return refusal if each.opset > 17 else Outcome("ok")

    assert lacking_cells(program, sites(program), refusal, check) == {("opset 18", "")}
