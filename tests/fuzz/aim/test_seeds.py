"""A seed gives a campaign its structure, and none of its numbers."""

import onnx
import pytest
import torch

from corpus.aten.capture import capture
from corpus.case import Case
from corpus.onnx.feeds import made_up
from corpus.onnx.read import read_model
from corpus.program import codec
from corpus.program.edit import observe
from fuzz.aim.seeds import pieces


class Private(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.norm = torch.nn.Embedding(5, 4), torch.nn.BatchNorm1d(4)
        self.layer = torch.nn.Linear(4, 4)
        self.register_buffer("codes", torch.randint(-100, 100, (4,), dtype=torch.int8))
        self.norm.running_var.uniform_(1, 2)

    def forward(self, tokens, mask):
        x = self.norm(self.table(tokens)) * self.codes
        return self.layer(x.masked_fill(mask, 0.375)).tanh().sin().cos()


def of_torch(seed):
    torch.manual_seed(seed)
    inputs = torch.randint(5, (6,)), torch.rand(6, 4) < 0.5
    return capture(Case(Private().eval(), (inputs,), None))


def of_onnx(seed):
    torch.manual_seed(seed)
    a, b, c, d = (str(torch.randn(count).tolist())[1:-1] for count in (4, 4, 1, 4))
    graph = f"""<ir_version: 9, opset_import: ["" : 18]>
    g (float[2, 4] x, bool go) => (float[4, 2] y, float[4] z)
    <float[4] w = {{{a}}}, int64[2] shape = {{4, 2}}, float half = {{0.5}}> {{
        bias = Constant <value = float[4] {{{b}}}> ()
        gain = Constant <value_float = {c}> ()
        scaled = Mul (x, w)
        moved = Add (scaled, bias)
        grown = Mul (moved, gain)
        halved = Mul (grown, half)
        y = Reshape (halved, shape)
        z = If (go) <
            then_branch = t () => (float[4] p) {{ p = Constant <value = float[4] {{{d}}}> () }},
            else_branch = e () => (float[4] q) {{ q = Neg (w) }}>
    }}"""
    return made_up(read_model(onnx.parser.parse_model(graph)), {}, may_stand_in=False)


@pytest.mark.parametrize(
    ("model", "ops"),
    [(of_torch, {"embedding", "batch_norm", "linear"}), (of_onnx, {"Add", "Mul", "Reshape"})],
)
def test_models_that_differ_in_their_numbers_give_the_same_seeds(model, ops):
    first, second = (pieces(model(seed)) for seed in (1, 2))
    assert [each.name for each in first] == [each.name for each in second]
    programs = [codec.loads(each.program) for each in first]
    assert ops <= {call.operator for each in programs for call in each.calls}
    assert all(out.isfinite().all() for each in programs for out in observe(each).outputs)


def test_an_onnx_seed_keeps_its_shapes_and_round_constants():
    programs = [codec.loads(each.program) for each in pieces(of_onnx(1))]
    held = [each.value().tolist() for program in programs for each in program.inputs]
    assert [4, 2] in held and 0.5 in held
