"""Describes each call by the traits that bugs depend on: dtypes, kinds of argument, edge shapes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from corpus.printer.words import trait_of
from corpus.program import PYTHON, Call, Program, Ref, schema
from corpus.program.dtypes import traits_of
from corpus.program.eager import evaluate, execute, tensors_in
from corpus.program.facts import Facts, facts, plain_name
from corpus.tensors import dtype_name, real
from fuzz.findings.details import ANY_OP, Trigger
from fuzz.triage.constructs import constructs
from fuzz.triage.site import Site
from reducer.stand_ins import STAND_IN

_INDEX_PARAMETERS = frozenset(["index", "indices", "mask", "condition", "offsets", "repeats"])
# They come with the op's form, or only refine another trait.
_INCIDENTAL = frozenset(
    ["scalar", "narrow", "bool", "bfloat16", "None index", "several indices", "weights"]
)
_INT32_LIMIT = 2**31 - 1
_OPEN_END = ("end", 2**63 - 1)  # how `x[1:]` is spelled
_SCANNED_ELEMENTS = 1 << 20


def sites(program: Program) -> list[Site]:
    if program.is_python:
        return constructs(program)
    found: list[Site] = []
    dynamic = {each.name for each in program.inputs if each.dynamic}
    weights = {each.name for each in program.inputs if each.role != "input"}
    around = set(map(trait_of, program.acts))

    def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        names = {ref.name for ref in call.refs()}
        if names & dynamic:
            dynamic.add(call.name)
        if not call.is_op:
            return execute(call, args, kwargs)
        traits, data = _argument_traits(call, args, kwargs)
        result = execute(call, args, kwargs)
        results = tensors_in(result)
        data = data or results[:1]
        flags = {
            "autocast": call.autocast is not None,
            "dynamic": call.name in dynamic,
            "weights": bool(names & weights) and program.dialect.has_weights,
            "inplace": bool(schema.written(call)),
            "mixed": len({each.dtype for each in data}) > 1,
            "empty": any(not t.numel() for t in (*data, *([] if call.is_rejected else results))),
        }
        traits.update(name for name, holds in flags.items() if holds)
        traits.update(around, (f"in {block.kind}" for block in call.blocks))
        traits.update(trait for each in data for trait in traits_of(each.dtype))
        dtype = dtype_name(data[0].dtype) if data else ""
        op, operator = call.op.partition(".")[2].removesuffix(".default"), plain_name(call.operator)
        op = _versioned(call) if call.namespace == "onnx" else op
        if call.namespace == PYTHON:
            operator = operator.replace("_", " ")
        elif call.name.startswith(STAND_IN):
            operator, traits = ANY_OP, traits - {"scalar", "float scalar"}
        takes_float = any(isinstance(arg, float) for arg in schema.named_args(call).values())
        kind, row = _kind(call, data), data[0].shape[-1] if data and data[0].dim() else 1
        known, held = Facts() if operator == ANY_OP else facts(call.op), frozenset(traits)
        site = Site(call.name, known, op, operator, dtype, held, kind, takes_float, row)
        found.append(replace(site, is_python=True) if call.namespace == PYTHON else site)
        return result

    evaluate(program, 0, step)
    return found


def _versioned(call: Call) -> str:
    from fuzz.triage.model_traits import versioned

    return versioned(call)


def _argument_traits(
    call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[set[str], list[torch.Tensor]]:
    """The traits of the arguments, and the tensors among them that hold data, not positions."""
    if call.namespace == "onnx":
        from fuzz.triage.model_traits import node_traits

        return node_traits(call, args)
    traits: set[str] = set()
    data: list[torch.Tensor] = []
    declared = schema.named_args(call)
    for at, parameter in enumerate(schema.parameters(call.op)):
        name, arg = parameter.name, declared[parameter.name]
        value = args[at] if at < len(args) else kwargs.get(name)
        tensors = tensors_in(value)
        data += [] if name in _INDEX_PARAMETERS else tensors
        for tensor in tensors:
            traits.update(_tensor_traits(tensor))
            if name in _INDEX_PARAMETERS and tensor.dtype != torch.bool and (tensor < 0).any():
                traits.add("negative index")
        if arg is None or schema.is_default(parameter, arg) or name in ("device", "pin_memory"):
            continue
        if isinstance(arg, str):
            traits.add(f"{name}={arg}" if name != "equation" else name)
        elif not parameter.required and name not in ("dim", "start", "end", "layout"):
            traits.add(name)
            traits.update(
                ["float scalar"] if isinstance(arg, float) and "number" in parameter.type else []
            )
        elif isinstance(arg, torch.dtype):
            traits.add(f"to {(traits_of(arg) or ('float32',))[-1]}")
        elif parameter.type in ("Tensor", "number") and not isinstance(arg, Ref):
            traits.update(["scalar", "float scalar"] if isinstance(arg, float) else ["scalar"])
        if isinstance(arg, float) and math.isnan(arg):  # an infinite fill or bound is ordinary
            traits.add("nonfinite")
        if isinstance(arg, tuple) and None in arg:
            traits.add("None index")
        if name == "indices" and len(tensors) > 1:
            traits.add("several indices")
        if type(arg) is int and abs(arg) >= _INT32_LIMIT and (name, arg) != _OPEN_END:
            traits.add("huge argument")
        if name.startswith("dim") and type(arg) is int and arg < 0 and arg != parameter.default:
            traits.add("negative dim")
    return traits, data


def _tensor_traits(tensor: torch.Tensor) -> list[str]:
    traits = (["0-dim"] if tensor.dim() == 0 else []) + (
        ["strided"] if not tensor.is_contiguous() else []
    )
    scan = tensor.is_floating_point() and tensor.numel() <= _SCANNED_ELEMENTS
    return traits + (["nonfinite"] if scan and not real(tensor).isfinite().all() else [])


def _kind(call: Call, data: list[torch.Tensor]) -> str:
    pointwise = torch.Tag.pointwise in getattr(schema.function(call.op), "tags", ())
    if (
        (pointwise or call.operator.startswith("special_"))
        and len(data) == 1
        and len(call.args) == 1
    ):
        return "unary"
    return "view" if schema.aliased(call) and not schema.written(call) else ""


def trigger_of(found: Sequence[Site]) -> Trigger:
    return tuple((site.operator, tuple(sorted(site.traits))) for site in found)


def conditions(found: Sequence[Site]) -> set[str]:
    """The traits that can tell two bugs apart."""
    traits = {trait for site in found for trait in site.traits} - _INCIDENTAL
    # Beside a float tensor, a float is just a scalar.
    traits -= set() if "integer" in traits else {"float scalar"}
    return {trait for trait in traits if not trait.startswith("to ")}
