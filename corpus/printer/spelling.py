"""How one ATen call is written: with an operator, as a method or function, or as `torch.ops`.

The usual forms are tried in order, and the first that makes the very same call wins. PyTorch is
asked once for each op and pattern of argument types, so no op needs an entry here.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce
from typing import Any

import torch

from corpus.printer.probe import first_call
from corpus.printer.syntax import Expr, Render, attribute, infix, invoke, literal, prefix, sequence
from corpus.program import Arg, Call, Ref, map_refs, schema

Form = Callable[[Mapping[str, Arg], Render], Expr]

_INFIX = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "div": "/",
    "floor_divide": "//",
    "remainder": "%",
    "pow": "**",
    "matmul": "@",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "__and__": "&",
    "__or__": "|",
    "__xor__": "^",
    "__lshift__": "<<",
    "__rshift__": ">>",
}
_PREFIX = {"neg": "-", "bitwise_not": "~"}
_SIZE_INFIX = {**_INFIX, "floordiv": "//", "truediv": "/", "mod": "%", "and_": "&", "or_": "|"}
_SIZE_CALLS = {
    **{f"sym.{name}": f"torch.sym_{name}" for name in "max min float int not ite sqrt".split()},  # noqa: SIM905
    **{f"sym.{name}": f"math.{name}" for name in ("floor", "ceil", "trunc")},
    "operator.not_": "torch.sym_not",
}

# Functions of `torch.nn.functional` that are written in Python and only pass their arguments on.
# The others check shapes or broadcast first, which a trial on stand-in tensors cannot judge.
_THIN_WRAPPERS = frozenset(
    """relu relu6 elu selu celu leaky_relu hardtanh hardsigmoid hardswish silu mish glu threshold
    pad layer_norm rms_norm max_pool1d max_pool2d max_pool3d dropout adaptive_avg_pool2d
    adaptive_avg_pool3d""".split()  # noqa: SIM905
)
_FUNCTIONAL_NAMES = {"log_sigmoid": "logsigmoid"}
# Methods exist for these, but their operands are peers.
_FUNCTIONS_FIRST = frozenset(
    """maximum minimum fmax fmin atan2 hypot logaddexp logaddexp2 mm bmm mv dot outer inner kron
    addmm addmv addbmm baddbmm addr addcmul addcdiv lerp isclose logical_and logical_or logical_xor
    bitwise_and bitwise_or bitwise_xor gcd lcm copysign xlogy""".split()  # noqa: SIM905
)
_SPREAD = frozenset(["view", "reshape", "permute", "expand", "repeat", "flip"])
_PLACEMENT = {"device": torch.device("cpu"), "layout": torch.strided, "pin_memory": False}

_forms: dict[Any, Form | None] = {}


def spell(call: Call, render: Render, is_number: Callable[[Ref], bool]) -> Expr:
    if call.op in schema.SIZE_FUNCTIONS:
        return _size_arithmetic(call, [render(arg) for arg in call.args])
    if call.namespace == "aten":
        given = given_args(call)
        key = (call.op, *((name, _kind(arg, is_number)) for name, arg in given.items()))
        if key not in _forms:
            _forms[key] = _choose(call, given, is_number)
        if form := _forms[key]:
            return form(given, render)
    function = reduce(attribute, call.op.split("."), "torch.ops")
    keywords = {name: render(arg) for name, arg in call.kwargs.items()}
    return invoke(function, map(render, call.args), keywords)


def given_args(call: Call) -> dict[str, Arg]:
    """The arguments that a person would write out, by name and in the schema's order."""
    named = schema.named_args(call)
    return {
        each.name: arg
        for each in schema.parameters(call.op)
        if not schema.is_default(each, arg := named[each.name])
        and not (each.keyword_only and each.name in _PLACEMENT and arg == _PLACEMENT[each.name])
    }


def _size_arithmetic(call: Call, operands: list[Expr]) -> Expr:
    if call.op in _SIZE_CALLS:
        return invoke(_SIZE_CALLS[call.op], operands)
    if len(operands) == 1:
        return prefix("-" if call.operator == "neg" else "+", operands[0])
    return infix(operands[0], _SIZE_INFIX[call.operator], operands[1])


def _kind(arg: Arg, is_number: Callable[[Ref], bool]) -> Any:
    if isinstance(arg, tuple):
        return min(len(arg), 2), frozenset(_kind(each, is_number) for each in arg)
    if isinstance(arg, bool | str):
        return arg  # a flag or a mode may send a wrapper to another op
    return int if isinstance(arg, Ref) and is_number(arg) else type(arg)


def _choose(call: Call, given: Mapping[str, Arg], is_number: Callable[[Ref], bool]) -> Form | None:
    names = {ref: f"v{at}" for at, ref in enumerate(dict.fromkeys(call.refs()))}
    numbers = {name: 7 + at for at, (ref, name) in enumerate(names.items()) if is_number(ref)}
    tensors = [name for name in names.values() if name not in numbers]
    stand_ins = {ref: numbers.get(name, name) for ref, name in names.items()}
    named = schema.named_args(call)
    wanted = repr({name: map_refs(arg, stand_ins.get) for name, arg in given.items()})

    def render(arg: Arg) -> Expr:
        if isinstance(arg, tuple):
            return Expr(sequence(map(render, arg)))
        return Expr(names[arg]) if isinstance(arg, Ref) else literal(arg)

    for form in _candidates(call, given, is_number):
        made = first_call(form(given, render).text, tensors, numbers)
        if made is None or made.op != call.op:
            continue
        # A wrapper may pass 1.0 for an argument that was left at its default of 1.
        passed = {k: v for k, v in given_args(made).items() if k in given or v != named[k]}
        if repr(passed) == wanted:
            return form
    return None


def _candidates(
    call: Call, given: Mapping[str, Arg], is_number: Callable[[Ref], bool]
) -> Iterator[Form]:
    name, declared = call.operator, schema.parameters(call.op)
    if not any("Tensor" in each.type or each.name == "dtype" for each in declared):
        return  # such as `manual_seed`, whose Python twin would act without asking the dispatcher
    if len(given) == 2 and name in _INFIX:
        yield partial(_operator, _INFIX[name], 1)
    if len(given) == 2 and name == "rsub":
        yield partial(_operator, "-", -1)
    if len(given) == 1 and name in _PREFIX:
        yield lambda args, render: prefix(_PREFIX[name], render(args["self"]))

    owners = list(_functions(name))
    receiver = given.get("self") if declared[0].name == "self" else None
    is_method = callable(getattr(torch.Tensor, name, None))  # `mH` is a property
    if isinstance(receiver, Ref) and not is_number(receiver) and is_method:
        later = name in _FUNCTIONS_FIRST or any(each.startswith("F.") for each in owners)
        owners.insert(len(owners) if later else 0, f".{name}")
    leading = _leading(declared, given)
    sizes = [*given.values()][1] if len(given) == 2 else None
    for owner in owners:
        if name in _SPREAD and owner[0] == "." and isinstance(sizes, tuple) and sizes:
            yield partial(_spread, owner)
        # Python's names for the parameters differ from the schema's now and then.
        for count in dict.fromkeys([leading, len(given), 1]):
            yield partial(_with_bare_dim, partial(_call, owner, count))
            yield partial(_call, owner, count)


def _functions(name: str) -> Iterator[str]:
    functional = _FUNCTIONAL_NAMES.get(name, name)
    if name in _THIN_WRAPPERS or inspect.isbuiltin(getattr(torch.nn.functional, functional, None)):
        yield f"F.{functional}"
    family, _, member = name.partition("_")
    if family in ("special", "linalg", "fft") and hasattr(getattr(torch, family), member):
        yield f"torch.{family}.{member}"
    function = vars(torch).get(name)
    if inspect.isbuiltin(function) or getattr(function, "__module__", "") == "torch.functional":
        yield f"torch.{name}"


def _leading(declared: tuple[schema.Parameter, ...], given: Mapping[str, Arg]) -> int:
    """How many arguments read well without their names: operands, sizes and dims."""
    count = 0
    for each in declared:
        if each.keyword_only or each.name not in given:
            break
        if not (each.required or each.name in ("bias", "weight") or "dim" in each.name.split("_")):
            break
        count += 1
    return count


def _operator(symbol: str, order: int, given: Mapping[str, Arg], render: Render) -> Expr:
    left, right = [*given.values()][::order]
    return infix(render(left), symbol, render(right))


def _spread(method: str, given: Mapping[str, Arg], render: Render) -> Expr:
    receiver, sizes = given.values()
    return invoke(render(receiver).within() + method, map(render, sizes))


def _with_bare_dim(form: Form, given: Mapping[str, Arg], render: Render) -> Expr:
    dim = given.get("dim")
    return form(
        {**given, "dim": dim[0]} if isinstance(dim, tuple) and len(dim) == 1 else given, render
    )


def _call(owner: str, positional: int, given: Mapping[str, Arg], render: Render) -> Expr:
    items = [(name, render(arg)) for name, arg in given.items()]
    args, keywords = [arg for _, arg in items[:positional]], dict(items[positional:])
    if owner[0] == "." and args:
        return invoke(args[0].within() + owner, args[1:], keywords)
    return invoke(owner, args, keywords)
