from dataclasses import replace

import pytest

from corpus.errors import InputError
from fuzz import targets


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tvn", "Did you mean tvm"),
        ("tvm,speed=high", "no option 'speed'"),
        ("tvm,frontend=caffe", "Use torch, onnx"),
        ("tvm,pipeline=fold+magic", "some of bind\\+fold"),
        ("tvm,frontend", "has no value"),
        ("a b.txt:run", "path/to/file.py:name"),
    ],
)
def test_a_bad_target_names_the_cure(text, message):
    with pytest.raises(InputError, match=message):
        targets.parse(text)


def test_letter_case_and_spaces_do_not_matter():
    assert str(targets.parse("TVM, frontend=ONNX")) == "tvm,frontend=onnx"


def test_a_campaign_varies_only_the_options_left_open():
    spec = targets.parse("tvm,pipeline=zero")
    drawn = [spec.varied(0, turn).options for turn in range(40)]
    assert {each["pipeline"] for each in drawn} == {"zero"}
    assert {each["decompose"] for each in drawn} == {"on", "off"}
    assert {each["frontend"] for each in drawn} == {"torch", "onnx"}


def test_a_fifth_of_a_hundred_batches_on_llvm_run_at_o2_or_above():
    for seed in range(20):
        levels = [targets.parse("llvm").varied(seed, turn).options["opt"] for turn in range(100)]
        assert 20 <= levels.count("2") + levels.count("3") <= 24


def test_support_is_learnt_by_the_options_that_decide_it():
    assert (
        targets.parse("tvm,pipeline=zero,decompose=off,exporter=torchscript").variant
        == "tvm,decompose=off"
    )


def test_a_missing_package_says_how_to_install_it():
    spec = targets.parse("tvm")
    spec = replace(spec, target=replace(spec.target, packages=("no-such-compiler",)))
    with pytest.raises(InputError, match=r"no-such-compiler.*pip install '\.\[tvm\]'"):
        spec.require_installed()


def test_every_pair_of_option_values_is_drawn():
    drawn = [targets.parse("llvm").varied(3, turn).options for turn in range(300)]
    assert len({(each["checked"], each["vectors"]) for each in drawn}) == 6
    drawn = [targets.parse("tvm").varied(3, turn).options for turn in range(300)]
    assert len({(each["frontend"], each["decompose"], each["pipeline"]) for each in drawn}) == 12
