"""Class definitions, each with an instance or two."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from textwrap import indent

import torch

from corpus.python.play import MODULE
from fuzz.generator.python.holes import fill, live
from fuzz.generator.python.specials import SPECIALS
from fuzz.generator.python.world import World

# Each with what makes an instance.
_BASES = {
    "list": "$seq",
    "dict": "$map",
    "tuple": "$seq",
    "set": "$ints",
    "int": "$int",
    "str": "$str",
    "float": "$float",
    "Exception": "$lit",
    "collections.deque": "$seq",
    **{f"collections.{name}": "$map" for name in ("OrderedDict", "UserDict", "Counter")},
    "collections.defaultdict": "$type, $map",
}
_MEMBERS = (
    "def method(self, item=$lit):\n    $effectreturn (self.value, item)",
    "def method(self, item):\n    self.value = item\n    return self",
    "def method(self, *args):\n    return [super().method(*args)]",
    "@classmethod\ndef make(cls, item=$lit):\n    cls.shared = item\n    return cls.__name__",
    "@staticmethod\ndef helper(item=$lit):\n    return [item]",
    "@property\ndef other(self):\n    $effectreturn self.value",
    "@property\ndef other(self):\n    return self.value\n"
    "@other.setter\ndef other(self, item):\n    self.value = [item]",
    "@property\ndef other(self):\n    raise $error($str)",
    "@functools.cached_property\ndef other(self):\n    $effectreturn [self.value]",
    "shared = $any",
    "other = $any",
    "def __enter__(self):\n    $effectreturn self.value\n"
    "def __exit__(self, kind, error, trace):\n    self.value = kind\n    return kind is $error",
    "def __init_subclass__(cls):\n    cls.shared = $lit",
    "__match_args__ = ('value',)",
)
_DESCRIPTORS = (
    "def __get__(self, owner, kind=None):\n    $effectreturn self.value",
    "def __set__(self, owner, item):\n    self.value = [item]",
    "def __delete__(self, owner):\n    self.value = None",
    "def __set_name__(self, kind, name):\n    self.value = name",
)
_COMMON = [name for name, each in SPECIALS.items() if each.parameters != "other"]
_FIELDS = (
    "other: object = $lit",
    "other: list = dataclasses.field(default_factory=list)",
    "other: object = dataclasses.field(default=$lit, $option=False)",
)
_ENUMS = ("Enum", "IntEnum", "Flag", "IntFlag", "StrEnum")
_PARTS = (
    "self.weight = torch.nn.Parameter(torch.tensor([$float, $float]))",
    "self.register_buffer('total', torch.zeros(2))",
    "self.other = $any",
    "self.inner = $layer",
    "self.inner = torch.nn.Sequential($layer, $layer)",
    "self.layers = torch.nn.ModuleList([$layer, $layer])",
    "self.layers = torch.nn.ModuleDict({'a': $layer, 'b': $layer})",
    "self.weights = torch.nn.ParameterList([torch.ones(2), torch.zeros(2)])",
    "self.weights = torch.nn.ParameterDict({'b': torch.ones(2), 'a': torch.zeros(2)})",
)
_FORWARD = {
    "weight ": ("item = item * self.weight",),
    "total": (
        "self.total += item.detach()",
        "self.total = self.total + 1",
        "item = item + self.total",
    ),
    "inner": ("item = self.inner(item)",),
    "List([$layer": (
        "for layer in self.layers:\n    item = layer(item)",
        "item = self.layers[-1](item)",
    ),
    "ModuleDict": ("for layer in self.layers.values():\n    item = layer(item)",),
    "weights": ("for weight in self.parameters():\n    item = item * 2 + weight",),
    "other": ("self.value = self.other", "if self.training:\n    item = item * 2"),
}
_ON_A_MODULE = (
    "$r.register_forward_hook(lambda module, args, out: out * 2)",
    "$r.register_forward_pre_hook(lambda module, args: args[0] + 1)",
    "$r.register_forward_pre_hook(lambda module, args, kwargs: ((), {'item': -args[0]}), "
    "with_kwargs=True)",
    "parametrize.register_parametrization($r, 'weight', torch.nn.ReLU())",
    "$r.eval()",
)
_STEPS = (
    ("ctx.save_for_backward(item)\nreturn item * item", "incoming * ctx.saved_tensors[0]"),
    ("ctx.value = other\nreturn item * 2", "incoming * (3 if ctx.value else 4)"),
    ("return item.view_as(item)", "-incoming"),
    ("ctx.mark_non_differentiable(item := item + 1)\nreturn item", "None"),
    ("ctx.value = [other]\nreturn item + 1", "incoming * len(ctx.value)"),
)


def _define(world: World, bases: str, members: Sequence[str], before: str = "") -> str:
    """Gives its name."""
    name, body = world.new("C"), "\n".join(members)
    world.must_run(f"{before}class {name}({bases}):\n{indent(body, '    ')}")
    return name


def _method(world: World, text: str) -> str:
    """An effect is a line of its own, at the depth of the line that follows it."""
    lines = []
    for line in text.split("\n"):
        depth, is_there, rest = line.partition("$effect")
        lines += [depth + each for each in fill(world, is_there + rest).split("\n")] * bool(
            is_there
        )
        lines += [] if is_there else [fill(world, line)]
    return "\n".join(lines)


def _members(world: World, most: int = 3) -> list[str]:
    found, choices = [], world.choices
    for _ in range(choices.integer(0, most)):
        if choices.chance(0.4):
            found.append(_method(world, choices.pick(_MEMBERS)))
            continue
        name = choices.pick(_COMMON if choices.chance(0.7) else list(SPECIALS))
        parameters, bodies, _ = SPECIALS[name]
        head = f"def {name}({', '.join(filter(None, ['self', parameters]))}):"
        found.append(_method(world, f"{head}\n{indent(choices.pick(bodies), '    ')}"))
        found += ["def __iter__(self):\n    return self"] if name == "__next__" else []
    return found


def _instances(world: World, call: str) -> None:
    for _ in range(1 + world.choices.chance(0.2)):
        world.must_run(fill(world, f"$new = {call}"))


def _is_plain_class(value: object) -> bool:
    return type(value) is type and value.__module__ == MODULE and "__init__" in vars(value)


def plain(world: World) -> None:
    choices = world.choices
    base = ""
    if choices.chance(0.3):
        base = live(world, _is_plain_class).text if world.pool(_is_plain_class) else ""
        inner = "def __init__(self, value):\n    self.value = value\n    self.calls = 0"
        base = base or _define(world, "", [inner, *_members(world)])
    start = "super().__init__(value)" if base else "self.value = value\n    self.calls = 0"
    members = [f"def __init__(self, value):\n    {start}", *_members(world)]
    if choices.chance(0.15):
        members.append(f"__slots__ = {('other',) if base else ('value', 'calls', 'other')}")
    elif choices.chance(0.15):
        some = [
            _method(world, each) for each in choices.sample(_DESCRIPTORS, choices.integer(1, 3))
        ]
        members.append(f"other = {_define(world, '', ['value = calls = 0', *some])}()")
    _instances(world, f"{_define(world, base, members)}($any)")


def subclass(world: World) -> None:
    base = world.choices.pick(list(_BASES))
    name = _define(world, base, ["value = calls = 0", *_members(world, 2)])
    _instances(world, f"{name}({_BASES[base]})")


def record(world: World) -> None:
    choices, members = world.choices, _members(world, 1)
    if choices.chance(0.35):
        fields = ["value: object", fill(world, _FIELDS[0])]
        name = _define(world, "typing.NamedTuple", [*fields, *members])
    else:
        options = choices.sample(("frozen", "order", "slots", "unsafe_hash"), choices.below(3))
        before = f"@dataclasses.dataclass({', '.join(f'{each}=True' for each in options)})\n"
        option = choices.pick(("init", "repr", "compare"))
        fields = ["value: object", fill(world, choices.pick(_FIELDS).replace("$option", option))]
        if choices.chance(0.25):
            members.append(
                "def __post_init__(self):\n    object.__setattr__(self, 'value', [self.value])"
            )
        name = _define(world, "", [*fields, "calls = 0", *members], before)
    _instances(world, f"{name}($any)")


def enumeration(world: World) -> None:
    base = world.choices.pick(_ENUMS)
    values = ("'a'", "'b'") if base == "StrEnum" else ("1", "2")
    members = [f"{name} = {value}" for name, value in zip("AB", values, strict=True)]
    name = _define(world, f"enum.{base}", members)
    world.must_run(f"{world.new()} = {name}.{world.choices.pick('AB')}")


def tensor_subclass(world: World) -> None:
    members = ["value = calls = 0", *_members(world, 1)]
    if world.choices.chance(0.6):
        change = world.choices.pick(
            ("", "if func is torch.Tensor.add:\n        func = torch.Tensor.mul\n    ")
        )
        members.append(
            "@classmethod\ndef __torch_function__(cls, func, kinds, args=(), kwargs=None):\n"
            f"    {change}return super().__torch_function__(func, kinds, args, kwargs)"
        )
    _instances(world, f"$tensor.as_subclass({_define(world, 'torch.Tensor', members)})")


def module(world: World) -> None:
    choices = world.choices

    def layer() -> str:
        own = world.pool(
            lambda value: isinstance(value, torch.nn.Module) and "forward" in vars(type(value))
        )
        return choices.pick(["torch.nn.ReLU()", "torch.nn.Identity()", *(e.text for e in own)])

    parts = choices.sample(_PARTS, choices.integer(1, 3))
    steps = [choices.pick(lines) for word, lines in _FORWARD.items() if word in "".join(parts)]
    start = "\n".join(["super().__init__()", "self.value = self.calls = 0", *parts])
    while "$layer" in start:
        start = start.replace("$layer", layer(), 1)
    forward = "\n".join([*steps, "$effectreturn item + 1"])
    members = [
        fill(world, f"def __init__(self):\n{indent(start, '    ')}"),
        _method(world, f"def forward(self, item):\n{indent(forward, '    ')}"),
    ]
    name, instance = _define(world, "torch.nn.Module", members), world.new()
    world.must_run(f"{instance} = {name}()")
    world.hidden.add(name)
    if choices.chance(0.4) and not world.is_caller:
        world.run(choices.pick(_ON_A_MODULE).replace("$r", instance))


def function(world: World) -> None:
    forward, backward = world.choices.pick(_STEPS)
    members = [
        f"@staticmethod\ndef forward(ctx, item, other):\n{indent(forward, '    ')}",
        f"@staticmethod\ndef backward(ctx, incoming):\n    return {backward}, None",
    ]
    name = _define(world, "torch.autograd.Function", members)
    world.hidden.add(name)
    world.must_run(fill(world, f"{world.new('fn')} = lambda item=x: {name}.apply(item, $any)"))


CLASSES: dict[Callable[[World], None], int] = {
    plain: 6,
    subclass: 5,
    record: 4,
    enumeration: 1,
    tensor_subclass: 1,
    module: 3,
    function: 1,
}
