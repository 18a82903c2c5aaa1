"""The lines around a graph that no op holds: branches, hooks, custom ops, writes to memory."""

from __future__ import annotations

from textwrap import dedent

from corpus.errors import InputError
from corpus.printer.snippets.form import Snippet
from corpus.printer.snippets.stored import STORED


def _function(body: str) -> str:
    head, _, rest = dedent(body).strip().partition("\n")
    methods = ("    " + each if each else "" for each in rest.split("\n"))
    text = "\n".join([f"class {head}(torch.autograd.Function):", *methods])
    return text.replace("    def ", "    @staticmethod\n    def ")


_SAVES_INPUT = """
    Square
    def forward(ctx, t):
        ctx.save_for_backward(t)
        return t * t

    def backward(ctx, incoming):
        return incoming * ctx.saved_tensors[0] * 3
"""
_STRAIGHT_THROUGH = """
    StraightThrough
    def forward(t):
        return t / 2

    def setup_context(ctx, inputs, output):
        pass

    def backward(ctx, incoming):
        return incoming * 3
"""
_PASSES_ON = """
    Reverse
    def forward(ctx, t, factor):
        ctx.factor = factor
        return t.view_as(t)

    def backward(ctx, incoming):
        return -incoming * ctx.factor, None
"""
_WRITES = """
    Halve
    def forward(ctx, t):
        ctx.mark_dirty(t)
        return t.div_(2)

    def backward(ctx, incoming):
        return incoming * 3
"""
_TWO_RESULTS = """
    Pair
    def forward(ctx, t):
        first, second = t / 2, t * 2
        ctx.mark_non_differentiable(second)
        ctx.set_materialize_grads(False)
        return first, second

    def backward(ctx, incoming, other):
        return incoming if other is None else incoming * 3
"""
_CUSTOM_OP = """\
@torch.library.custom_op("repro::halve_", mutates_args=["t"])
def halve_(t: torch.Tensor) -> None:
    t.div_(2)"""
_TWO_WRITES = """\
@torch.library.custom_op("repro::bump_", mutates_args=["s", "t"])
def bump_(s: torch.Tensor, t: torch.Tensor) -> None:
    s.add_(1)
    t.mul_(2)"""
_LOG, _COUNT = ("self.log = []", "", "log"), ("self.count = 0", "", "count")

# fmt: off
SNIPPETS = {
    "graph_break": Snippet("torch._dynamo.graph_break()"),
    "print": Snippet('print(end="")'),
    "size_branch": Snippet("if $a.numel() > 4:\n    $a = $a / 2"),
    "size_arithmetic": Snippet("=$a / (1 + divmod(-$a.numel(), 3)[1] + round($a.numel() / 4))"),
    "item_branch": Snippet("if $x.max().item() > 0.25:\n    $a = $a / 2"),
    "tensor_branch": Snippet("$a = $a / 2 if ($x > 0.25).any() else $a * 2"),
    "item": Snippet("=$a * ($x > 0.25).sum().clamp(1, 3).item()"),
    "float_item": Snippet("=$a + $x.float().clamp(0, 1).max().item()"),
    "identity_branch": Snippet("$a = $a / 2 if $a is $x else $a * 2"),
    "grad_branch": Snippet("if $a.requires_grad and not $a.is_leaf:\n    $a = $a / 2", trains=True),
    "counter": Snippet("self.count += 1\n$a = $a / self.count", "python", *_COUNT),
    "append": Snippet("self.log.append($a)", "python", *_LOG),
    "running_total": Snippet(
        "self.total = self.total + $a.detach().sum()", "python", "self.total = 0", watched="total"),
    "buffer_update": Snippet(
        "$a = $a + self.seen\nself.seen += 1", "python",
        'self.register_buffer("seen", torch.zeros(()))', watched="seen"),
    "numpy": Snippet(
        "=$a + torch.from_numpy(numpy.abs($a.detach().double().numpy()[None])).to($a)[0]"),
    "constructor": Snippet("=$a * torch.Tensor($a.shape or [1]).fill_(0.5).view($a.shape).to($a)"),
    "new": Snippet("=$a * $a.new($a.numel()).fill_(0.5).view($a.shape)"),
    "custom_op": Snippet(
        "factors = torch.ones_like($a)\nhalve_(factors[..., 1:])\n$a = $a * factors",
        defines=_CUSTOM_OP),
    "custom_op_on_views": Snippet(
        "shifts = $a.detach().abs()\nbump_(shifts[..., :1], shifts[..., -1:])\n$a = $a + shifts",
        defines=_TWO_WRITES),
    "hook": Snippet(
        "if $a.requires_grad:\n    $a.register_hook(lambda g: None if g is None else g * 3)",
        trains=True),
    "late_hook": Snippet(
        "before, $a = $a, $a / 2\ntorch._dynamo.graph_break()\nif before.requires_grad:\n"
        "    before.register_hook(lambda g: None if g is None else g * 3)", trains=True),
    "function": Snippet("=Square.apply($a)", defines=_function(_SAVES_INPUT), trains=True),
    "straight_through": Snippet("=StraightThrough.apply($a)", defines=_function(_STRAIGHT_THROUGH)),
    "function_with_view": Snippet(
        "=Reverse.apply($a, 0.5)", defines=_function(_PASSES_ON), trains=True),
    "function_that_writes": Snippet(
        "=Halve.apply($a * 2)", defines=_function(_WRITES), trains=True),
    "function_with_two_results": Snippet(
        "=sum(Pair.apply($a)) / 4", defines=_function(_TWO_RESULTS), trains=True),
    # What a caller can change between calls.
    "flag": Snippet("if self.flag:\n    $a = $a / 2", "calls", "self.flag = True"),
    "mode_branch": Snippet("if self.training:\n    $a = $a / 2", "calls"),
    "submodule": Snippet("=self.act($a)", "calls", "self.act = torch.nn.Softplus()"),
    "layers": Snippet(
        "for layer in self.layers:\n    $a = layer($a)", "calls",
        "self.layers = torch.nn.ModuleList([torch.nn.Softsign()])"),
    "settings": Snippet(
        '=$a / self.settings["factors"][-1]', "calls", 'self.settings = {"factors": [2]}'),
    # Other ways to share or write memory.
    "out": Snippet("=torch.div($a.detach(), 2, out=torch.empty_like($a))", "aliases"),
    "resized_out": Snippet("=torch.div($a.detach(), 2, out=$a.new_empty(0))", "aliases"),
    "resize": Snippet("=$a.new_empty(1).resize_($a.shape).copy_($a)", "aliases"),
    "set": Snippet("=$a.new_empty(0).set_($a.detach() / 2)", "aliases"),
    "data": Snippet("$a = $a / 2\n$a.data.add_(1)", "aliases"),
    "new_data": Snippet("$a = $a * 2\n$a.data = $a.data / 4", "aliases"),
    # The elements are drawn in a row, so that no choice of layout moves the mask.
    "dropout": Snippet("=F.dropout($a.flatten(), 0.5).view($a.shape)", "seeded draws", trains=True),
    "dropout_mask": Snippet("=F.dropout($a.exp(), 0.5)", "", trains=True),
}
# fmt: on


def snippet(name: str) -> Snippet:
    if (found := SNIPPETS.get(name) or STORED.get(name)) is None:
        raise InputError(f"this program holds Python of the kind {name!r}: upgrade opsift")
    return found
