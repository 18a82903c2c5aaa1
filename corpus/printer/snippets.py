"""The Python that a call in the namespace `python` stands for.

Each snippet works on one float tensor, `$a`, and leaves it with its shape and dtype. `$x` is an
input, which no compiler has rounded, so that a branch on it has one right way.
"""

from __future__ import annotations

from dataclasses import dataclass
from textwrap import dedent

from corpus.errors import InputError


@dataclass(frozen=True)
class Snippet:
    lines: str  # an expression, or statements that assign to `$a`
    feature: str = "python"
    members: str = ""  # of the model, as `__init__` sets them
    defines: str = ""  # at the top of the file
    watched: str = ""  # the member that it changes
    trains: bool = False  # it only matters to a backward pass

    @property
    def is_expression(self) -> bool:
        return self.lines.startswith("=")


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
_DATACLASS = """\
@dataclasses.dataclass
class State:
    value: torch.Tensor
    history: list = dataclasses.field(default_factory=list)

    @property
    def half(self):
        self.history.append(self.value.dim())
        return self.value / 2"""
_MANAGER = """\
@contextlib.contextmanager
def scaled(model, factor):
    before, model.factor = model.factor, factor
    try:
        yield
    finally:
        model.factor = before"""
_SUBCLASS = """\
class Defaults(dict):
    def __missing__(self, key):
        self[key] = len(self) + 2
        return self[key]"""
_OPERATORS = """\
class Scale:
    def __init__(self, factor):
        self.factor = factor

    def __rmul__(self, t):
        return t * self.factor

    def __iadd__(self, step):
        self.factor += step
        return self"""
_LOG, _COUNT = ("self.log = []", "", "log"), ("self.count = 0", "", "count")
_TABLE = ("self.table = {'b': 2, 'a': 4}", "", "table")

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
    "list_edits": Snippet(
        "self.log[:0] = [3, 2, 4]\nself.log.sort(reverse=True)\ndel self.log[1]\n"
        "$a = $a / self.log.pop()", "python", *_LOG),
    "shared_list": Snippet(
        "other = self.log\nother += [$a.dim() + 1]\n$a = $a / len(self.log)", "python", *_LOG),
    "list_in_loop": Snippet(
        "self.log.append(2)\nfor factor in self.log:\n    if len(self.log) < 3:\n"
        "        self.log.append(1)\n    $a = $a / factor", "python", *_LOG),
    "dict_order": Snippet(
        "key = next(iter(self.table))\nself.table[key] = self.table.pop(key)\n"
        "$a = $a / self.table[key]", "python", *_TABLE),
    "dict_view": Snippet(
        "factors = self.table.values()\nself.table[len(self.table)] = 1\n$a = $a / sum(factors)",
        "python", *_TABLE),
    "dict_subclass": Snippet(
        "$a = $a / self.defaults[len(self.defaults)]", "python", "self.defaults = Defaults()",
        _SUBCLASS, "defaults"),
    "deque": Snippet(
        "self.recent.append($a.detach().sum())\nself.recent.rotate()\n$a = $a / len(self.recent)",
        "python", "self.recent = collections.deque([0], maxlen=2)", watched="recent"),
    "set_member": Snippet(
        "self.ranks |= {$a.dim(), len(self.ranks) + 7}\n$a = $a / len(self.ranks)", "python",
        "self.ranks = set()", watched="ranks"),
    "iterator": Snippet("=$a / next(self.steps)", "python", "self.steps = itertools.count(2)"),
    "running_total": Snippet(
        "self.total = self.total + $a.detach().sum()", "python", "self.total = 0", watched="total"),
    "buffer_update": Snippet(
        "$a = $a + self.seen\nself.seen += 1", "python",
        'self.register_buffer("seen", torch.zeros(()))', watched="seen"),
    "lazy_member": Snippet(
        'if not hasattr(self, "first"):\n    self.first = $a.dim() + 2\n    $a = $a * 2\n'
        "$a = $a / self.first"),
    "tensor_member": Snippet('$a.tag = 2\n$a = $a / getattr($a, "tag", 1)'),
    "dataclass": Snippet(
        "state = dataclasses.replace(State($a), history=self.log)\n$a = state.half", "python",
        "self.log = []", _DATACLASS, "log"),
    "namedtuple": Snippet(
        "=Both($a, 2)._replace(value=$a / 2).value",
        defines='Both = collections.namedtuple("Both", "value factor")'),
    "operators": Snippet(
        "self.step += 1\n$a = $a * self.step / 4", "python", "self.step = Scale(1)", _OPERATORS,
        "step.factor"),
    "nonlocal": Snippet(
        "divisor = 1\n\ndef grow():\n    nonlocal divisor\n    divisor += 1\n    return divisor\n\n"
        "$a = $a / grow() / divisor"),
    "late_binding": Snippet(
        "$a = sum(part($a) for part in [lambda t: t / n for n in (2, 4)])"),
    "local_class": Snippet(
        "notes = self.log\n\nclass Noter:\n    def note(self, t):\n        notes.append(t.dim())\n"
        "        return t / 2\n\n$a = Noter().note($a)", "python", *_LOG),
    "send": Snippet(
        "def averager():\n    total = yield\n    try:\n        while True:\n"
        "            total = total / 2 + (yield total) / 4\n    finally:\n"
        "        self.count += 1\n\nrunning = averager()\nnext(running)\nrunning.send($a)\n"
        "$a = running.send($a)\nrunning.close()", "python", *_COUNT),
    "except": Snippet(
        'try:\n    $a = $a / self.table["c"]\nexcept KeyError as error:\n'
        "    self.table[error.args[0]] = 8\nelse:\n    $a = $a * 2", "python", *_TABLE),
    "caught_shape_error": Snippet(
        "try:\n    $a = $a.view($a.numel() + 1)\nexcept RuntimeError:\n    $a = $a / 2"),
    "context_manager": Snippet(
        "with scaled(self, 2):\n    $a = $a / self.factor\n$a = $a / self.factor", "python",
        "self.factor = 1", _MANAGER, "factor"),
    "functools": Snippet(
        "=functools.reduce(functools.partial(torch.add, alpha=0.5), [$a, $a, $a]) / 4"),
    "copy": Snippet("=copy.deepcopy({'t': [$a.detach()]})['t'][0] / 2 + $a / 2"),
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
    if name not in SNIPPETS:
        raise InputError(f"this program holds Python of the kind {name!r}: upgrade opsift")
    return SNIPPETS[name]
