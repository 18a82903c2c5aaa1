"""Statements. A compound one is grown inside out: its body runs first, and is then wrapped."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from textwrap import indent

from corpus.python.form import TENSOR, assigns
from corpus.python.watch import Refused
from fuzz.generator.choices import Reject, require
from fuzz.generator.python import calls
from fuzz.generator.python.calls import Maker
from fuzz.generator.python.classes import CLASSES
from fuzz.generator.python.holes import fill, live
from fuzz.generator.python.world import World

Step = Callable[[World], None]
_GUESSES, _KEPT_ERRORS = 4, 0.12
_VALUES = (
    *("$seq", "$seq", "$map", "$map", "$set", "[$v, $any]", "{'a': $v, 'b': $any}", "$lit", "$str"),
    *("$tensor", "$tensor.float().requires_grad_()", "$tensor[:1]"),
    "types.SimpleNamespace(value=$any)",
)
_SYNTAX = (
    *("$v is $v", "$v is None", "$any if $v else $any", "$int < $v <= $any", "($new := $v, $any)"),
    *("{**$map, $hashable: $any}", "(*$seq, *$seq)", "f'{$v}-{$v!r}'", "f'{$v=}'", "$tensor * $v"),
    *("isinstance($v, $type)", "type($v)", "torch.tensor($v)", "torch.stack([$tensor, $tensor])"),
    *(
        "!$new = $new = $v",
        "!$new, ($new, $new) = $any, $seq",
        "!$new: int = $v",
        "!print($v, $any)",
    ),
    *("!$r = $any", "!$r, $new = $any, $r", "!del $r", "!assert $v, $str", "!raise $error($lit)"),
)
_COMPREHENSIONS = (
    *("[{e} for {v} in {s}]", "({e} for {v} in {s})", "{{{v}: {e} for {v} in {s}}}"),
    *("[{e} for {v} in {s} if {v}]", "{{{e} for {v} in {s}}}", "map(lambda {v}: {e}, {s})"),
    *("[{e} for _ in range(2) for {v} in {s}]", "[lambda: {e} for {v} in {s}][0]()"),
)
_MANAGERS = (
    *("torch.no_grad()", "torch.enable_grad()", "contextlib.nullcontext($any) as $new"),
    *("contextlib.suppress($error)", "contextlib.ExitStack()"),
)
_PATTERNS = (
    *(
        "[$new, *$new]",
        "[$new, $new]",
        "{'a': $new, **$new}",
        "$type()",
        "$type($new)",
        "0 | 1 | 'a'",
    ),
    *("None", "$type(value=$new)", "$new if $v", "[_, *_] as $new", "True", "{}"),
)
_PARAMETERS = (
    *(("{p}", "{a}"), ("{p}", "{p}={a}"), ("{p}={a}", ""), ("*, {p}={a}", "")),
    *(("{p}, /, *args, **kwargs", "{a}, $any, a=$any"), ("{p}, other=$lit", "*[{a}]")),
)
_DECORATORS = (
    "functools.lru_cache",
    "functools.singledispatch",
    "torch.no_grad()",
    "torch.compiler.disable",
)
_WRAPPER = """\
def {name}(inner):
    @functools.wraps(inner)
    def wrapper(*args, **kwargs):
        return [inner(*args, **kwargs)]
    return wrapper
"""


def add(world: World, steps: Mapping[Step, int]) -> None:
    """One of these, if it works out."""
    before = len(world.texts)
    try:
        world.choices.together(
            lambda: world.choices.weighted(list(steps), list(steps.values()))(world)
        )
    except (Reject, Refused):
        if len(world.texts) > before:
            world.rewind(before)


def _simple(world: World, make: Maker) -> None:
    """The first guess that runs. An error is sometimes kept, with a handler."""
    name = world.new()
    for _ in range(_GUESSES):
        drawn = make()
        text = drawn[1:] if drawn[0] == "!" else f"{name} = {drawn}"
        require(not text.startswith((f"{TENSOR} = ", f"{TENSOR}, ", f"del {TENSOR}")))
        if (error := world.run(text)) is None:
            if name in world.names and world.names[name] is None and "(" in drawn:
                world.texts[-1] = drawn
                world.hidden.add(name)
            return
        is_misuse = isinstance(error, TypeError | AttributeError) and not text.startswith("raise")
        is_meant = text.startswith(("raise", "assert"))
        is_misuse |= isinstance(error, RuntimeError)  # of a tensor
        odds = 1 if is_meant else _KEPT_ERRORS / 8 if is_misuse else _KEPT_ERRORS
        if isinstance(error, Exception) and world.choices.chance(odds):
            return _handle(world, text, error)
    raise Reject


def _handle(world: World, text: str, error: Exception) -> None:
    choices, kind = world.choices, type(error)
    require(kind.__module__ == "builtins" and kind is not SyntaxError)
    caught = choices.pick(("Exception", kind.__name__, f"(OSError, {kind.__name__})"))
    told = "error.args" if text.startswith("raise") else "type(error)"
    if choices.chance(0.15):
        text = f"try:\n{_deeper(text)}\nexcept {caught} as error:\n    raise KeyError(1) from error"
        caught, told = "KeyError", "type(error.__cause__)"
    text = f"try:\n{_deeper(text)}\nexcept {caught} as error:\n    {world.new()} = {told}"
    world.must_run(text + (f"\nfinally:\n{_block(world, 1)}" if choices.chance(0.2) else ""))


def _deeper(text: str) -> str:
    return indent(text, "    ")


def _of(maker: Callable[[World], Maker]) -> Step:
    return lambda world: _simple(world, maker(world))


def _one_of(forms: tuple[str, ...], world: World) -> Maker:
    return partial(fill, world, world.choices.pick(forms), live(world))


def _grown(world: World, most: int, first: str = "") -> list[str]:
    """Statements that run after `first`. They are then undone, as is that."""
    start = len(world.texts)
    if first:
        world.must_run(first)
    for _ in range(world.choices.integer(1, most)):
        add(world, INNER)
    return world.rewind(start)[bool(first) :]


def _block(world: World, most: int = 2, first: str = "") -> str:
    return _deeper("\n".join(_grown(world, most, first)) or "pass")


def _loop(world: World) -> None:
    choices, name, items = world.choices, world.new(), fill(world, "$seq")
    body = _block(world, 2, f"{name} = next(iter({items}))")
    head = f"for {name} in {items}:"
    if choices.chance(0.2):
        rest = world.new()
        head = f"{rest} = list({items})\nwhile {rest}:\n    {name} = {rest}.pop(0)"
    if choices.chance(0.3):
        body += f"\n    if {name}:\n        {choices.pick(('break', 'continue'))}"
    ending = f"\nelse:\n{_block(world, 1)}" if choices.chance(0.25) else ""
    world.must_run(f"{head}\n{body}{ending}")


def _branch(world: World) -> None:
    test = fill(world, world.choices.pick(("$v", "not $v", "$v == $any", "$tensor.sum() > 0")))
    world.must_run(f"if {test}:\n{_block(world)}\nelse:\n{_block(world, 1)}")


def _comprehension(world: World) -> None:
    name, items = world.new(), fill(world, "$seq")
    inner = _grown(world, 1, f"{name} = next(iter({items}))")
    value = getattr(ast.parse(inner[-1]).body[0], "value", None) if inner else None
    element = ast.unparse(value) if value and "\n" not in inner[-1] else name
    form = world.choices.pick(_COMPREHENSIONS)
    world.must_run(f"{world.new()} = {form.format(e=f'({element})', v=name, s=items)}")


def _with(world: World) -> None:
    own = world.pool(lambda value: "__exit__" in dir(type(value)))
    head = f"{world.choices.pick(own).text} as $new" if own else world.choices.pick(_MANAGERS)
    raises = fill(world, "\n    raise $error") if own or "suppress" in head else ""
    text = f"with {fill(world, head)}:\n{_block(world)}"
    if not (raises and world.choices.chance(0.5) and world.run(text + raises) is None):
        world.must_run(text)


def _try(world: World) -> None:
    choices = world.choices
    clauses = [f"except {fill(world, '$error')}", "else", "finally"]
    clauses = clauses[choices.pick((slice(1), slice(2), slice(3), slice(2, 3)))]
    world.must_run("\n".join(f"{each}:\n{_block(world, 1)}" for each in ("try", *clauses)))


def _match(world: World) -> None:
    patterns, result = world.choices.sample(_PATTERNS, 3), world.new()
    cases = [f"case {fill(world, each)}:\n    {result} = {at}" for at, each in enumerate(patterns)]
    body = "\n".join([*cases, f"case _:\n    {result} = None"])
    world.must_run(f"match {live(world).text}:\n{_deeper(body)}")


def _function(world: World) -> None:
    """A closure, a generator or a context manager, and one use of it."""
    choices, name, given = world.choices, world.new("fn"), world.new()
    argument, outer = fill(world, "$any"), set(world.names)
    lines = _grown(world, 2, f"{given} = {argument}")
    tree = ast.parse("\n".join(lines))
    made = [each.targets[0] for each in tree.body if isinstance(each, ast.Assign)]
    last = ast.unparse(made[-1]) if made else given
    declared = [f"global {each}" for each in sorted(assigns(tree) & outer - {TENSOR})]
    parameters, arguments = (
        fill(world, each.format(p=given, a=argument)) for each in choices.pick(_PARAMETERS)
    )
    before, use = "", f"{world.new()} = {name}({arguments})"
    if choices.chance(0.35):
        sent = world.new()
        lines = choices.pick(
            (
                [f"yield {given}", *lines, f"yield {last}"],
                [*lines, f"{sent} = yield {last}", f"yield {sent}", f"return {given}"],
                [*lines, fill(world, "yield from $seq")],
                ["try:", f"    yield {given}", "finally:", _deeper("\n".join(lines) or "pass")],
            )
        )
        if lines[0] == "try:" and choices.chance(0.7):
            before = "@contextlib.contextmanager\n"
            use = f"with {name}({arguments}) as {world.new()}:\n{_block(world, 1)}"
    else:
        lines.append(f"return {last}")
        if choices.chance(0.15):
            before = f"@{choices.pick(_DECORATORS)}\n"
        elif choices.chance(0.1):
            world.hidden.add(decorator := world.new("fn"))
            before = f"{_WRAPPER.format(name=decorator)}@{decorator}\n"
    world.must_run(f"{before}def {name}({parameters}):\n" + _deeper("\n".join(declared + lines)))
    with suppress(Reject):
        world.must_run(use)


def _graph_break(world: World) -> None:
    world.must_run("torch._dynamo.graph_break()")


def _class(world: World) -> None:
    world.choices.weighted(list(CLASSES), list(CLASSES.values()))(world)


_value, _instance = (
    _of(partial(_one_of, _VALUES)),
    _of(partial(calls.library_call, only_classes=True)),
)
_member, _special = _of(calls.member), _of(calls.special)
_library, _syntax = _of(calls.library_call), _of(partial(_one_of, _SYNTAX))
INNER: dict[Step, int] = {
    _member: 22,
    _special: 22,
    _library: 22,
    _of(calls.own_call): 6,
    _syntax: 7,
    _value: 3,
    _instance: 3,
    _graph_break: 2,
}
VALUES: dict[Step, int] = {
    _value: 8,
    _instance: 8,
    _class: 7,
    _function: 1,
    _library: 1,
    _member: 1,
}
BODY: dict[Step, int] = {
    **INNER,
    _loop: 3,
    _branch: 1,
    _comprehension: 3,
    _with: 2,
    _try: 1,
    _match: 2,
    _function: 4,
    _class: 1,
}
CHANGES: dict[Step, int] = {_member: 4, _special: 4, _of(partial(_one_of, ("!$r = $arg",))): 2}
