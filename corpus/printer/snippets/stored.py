"""Snippets that are not generated, but that programs stored in format 3 hold by name."""

from __future__ import annotations

from corpus.printer.snippets.form import Snippet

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
STORED = {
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
}
# fmt: on
