from corpus import intake
from corpus.regression import CASES


def test_a_repro_keeps_the_options_of_its_indented_target_line():
    repro = CASES / "found" / "tvm_scalar_full_folded.py"
    assert intake.read(repro).target == "tvm,pipeline=zero"
