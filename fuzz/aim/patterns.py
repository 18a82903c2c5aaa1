"""The patterns that the installed Inductor registers, as trees of ops to start programs from."""

from __future__ import annotations

import gc
import operator
from contextlib import suppress
from typing import Any

from fuzz.generator.mutation.hints import Tree, op_named

_MOST_OPS = 9  # the larger ones are attention, for which the generator has a template


def registered() -> list[Tree]:
    """This runs Inductor's own set-up, so call it in a fork."""
    from torch._inductor import pattern_matcher
    from torch._inductor.fx_passes import joint_graph, post_grad

    for module in (joint_graph, post_grad):
        with suppress(Exception):  # private, and the patterns from the import are there anyway
            module.lazy_init()
    gc.unfreeze()
    passes = (o for o in gc.get_objects() if type(o) is pattern_matcher.PatternMatcherPass)
    entries = [entry for each in passes for found in each.patterns.values() for entry in found]
    trees: dict[str, Tree] = {}
    for entry in entries:
        users = (getattr(entry, name, None) for name in ("handler", "extra_check"))
        names = tuple(getattr(each, "__name__", "") for each in users)
        with suppress(LookupError):
            tree = _tree(entry.pattern, names, {})
            trees.update({repr(tree): tree} if tree else {})
    return list(trees.values())


def _tree(pattern: Any, functions: tuple[str, ...], made: dict[int, Tree]) -> Tree | None:
    """None for an operand that may be anything. Raises for a pattern that cannot be generated."""
    if isinstance(pattern, list | tuple):
        return _tree(pattern[0], functions, made) if pattern else None
    for inner in ("outputs", "pattern", "inner_pattern"):
        if hasattr(pattern, inner):
            return _tree(getattr(pattern, inner), functions, made)
    if not (targets := getattr(pattern, "fns", None)):
        return None
    if targets[0] is operator.getitem:
        return _tree(getattr(pattern, "args", ()), functions, made)
    names = (getattr(each, "__name__", each).partition(".") for each in targets)
    ops = tuple(filter(None, (op_named(name, overload) for name, _, overload in names)))
    if not ops or len(made) >= _MOST_OPS:
        raise LookupError
    args = getattr(pattern, "args", ())
    operands = (_tree(each, (), made) for each in args)
    literals = [*enumerate(args), *getattr(pattern, "kwargs", {}).items()]
    tree = Tree(
        ops,
        tuple(filter(None, operands)),
        tuple((at, _plain(value)) for at, value in literals if _is_literal(value)),
        functions,
    )
    return made.setdefault(id(pattern), tree)


def _is_literal(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_literal, value))
    return not type(value).__module__.startswith("torch._inductor")


def _plain(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
