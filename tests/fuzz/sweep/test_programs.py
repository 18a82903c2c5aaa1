from collections import defaultdict

import hypothesis
import pytest
import torch

import fuzz
from corpus.errors import InputError
from corpus.program import codec
from fuzz.generator.settings import Settings
from fuzz.generator.stream import Stream
from fuzz.generator.sweep import ROUNDS, Sweep
from fuzz.triage.traits import sites

AROUND = ("gradients", "calls", "python")


def plain(module, *_):
    return module


def programs_of(**settings):
    sweep = Sweep(Settings(**settings), seed=1)
    return [each for each in map(sweep.program, range(len(sweep))) if each]


def test_the_first_round_has_each_operator_once_and_a_plain_function_passes():
    sweep = Sweep(Settings(), seed=1)
    found = [each for each in map(sweep.program, range(len(sweep) // len(ROUNDS))) if each]
    assert len({call.op for each in found for call in each.ops}) > 600
    assert any(i.role == "parameter" for each in found for i in each.inputs)
    assert {fuzz.check(each, plain) for each in found[::3]} <= {"ok", "unstable"}


def test_loading_the_samples_leaves_the_process_as_it_was():
    before = hypothesis.settings.default
    Sweep(Settings(), seed=1)
    assert hypothesis.settings.default is before and not torch.backends.flags_frozen()


def test_each_thing_is_varied():
    found = programs_of(ops=("add", "linear", "cumsum", "exp"), offered=AROUND)
    seen = defaultdict(set)
    for program in found:
        for site in sites(codec.loads(codec.dumps(program))):
            seen["traits"] |= site.traits
            seen["dtypes"].add(site.dtype)
            seen["ops"].add(site.op)
            seen["rows"].add(site.row)
    assert seen["dtypes"] >= {*Settings().allowed_dtypes}
    assert seen["traits"] >= {
        *("mixed", "scalar", "0-dim", "nonfinite", "empty", "strided", "dynamic", "inplace"),
        *("autocast", "call under autocast", "gradient", "write before the backward pass"),
    }
    assert seen["ops"] >= {"add.out", "full", "to.dtype"} and max(seen["rows"]) > 60
    assert any(each.is_rejected for each in found)
    assert {fuzz.check(each, plain) for each in found} <= {"ok", "unstable"}


def test_it_keeps_to_the_dtypes_and_features_that_were_asked_for():
    left_out = ("nonfinite", "dynamic", "errors")
    found = programs_of(ops=("mul",), dtypes=("float16",), exclude_features=left_out)
    assert found and not any(each.is_rejected or each.is_dynamic or each.acts for each in found)
    dtypes = {i.value().dtype for each in found for i in each.inputs}
    assert torch.float16 in dtypes and torch.float32 not in dtypes
    assert not any("nonfinite" in site.traits for each in found for site in sites(each))


def test_an_optimisers_step_is_compiled_with_a_scheduler():
    sweep = Sweep(Settings(offered=AROUND), seed=1)
    count = len(sweep) // len(ROUNDS)
    start = ROUNDS.index(("backward", 0)) * count
    at = [each.name for each in sweep._subjects].index("SGD")
    program = sweep.program(start + at)
    assert "lr_scheduler" in repr(program) and sites(program)
    assert fuzz.check(program, "dynamo:eager") == "ok"


def test_onnx_models_are_valid_in_every_variation():
    found = programs_of(language="onnx", ops=("Exp",))
    assert {each.inputs[0].value().dtype for each in found} == {
        *(torch.float16, torch.bfloat16, torch.float32, torch.float64)
    }


def test_an_unknown_op_is_refused():
    with pytest.raises(InputError, match="did you mean"):
        Sweep(Settings(ops=("serchsorted",)), seed=1)


def test_the_generator_draws_an_operator_that_has_no_declaration():
    stream = Stream(Settings(ops=("special_airy_ai", "add"), min_ops=3, dtypes=("float32",)))
    found = [stream.program(1, index) for index in range(20)]
    made = [(c, {x.name for x in each.calls}) for each in found for c in each.ops]
    assert any(c.operator == "special_airy_ai" and c.args[0].name in names for c, names in made)
    assert {fuzz.check(each, plain) for each in found} == {"ok"}


def test_variations_can_come_first_and_no_operator_waits_for_them():
    settings = Settings(ops=("neg", "cumsum", "tril_indices", "eye"))
    plain, varied = (Sweep(settings, seed=1, varies_first=each) for each in (False, True))
    first = [[each.program(at) for at in range(4)] for each in (plain, varied)]
    assert len(plain) == len(varied) and all(first[1])
    assert [*map(codec.dumps, first[0])] != [*map(codec.dumps, first[1])]
