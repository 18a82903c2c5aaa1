"""How the envelope's runs in float64 treat an ONNX call."""

from __future__ import annotations

from typing import Any

import torch

from corpus.onnx.operands import default_of, schema_of
from corpus.program import Call
from corpus.program.eager import execute

_DOUBLE = 11
_NARROW_FLOATS = (1, 10, 16)  # ONNX's codes for float32, float16 and bfloat16


def execute_wide(
    dtypes: tuple[torch.dtype, ...], call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Results in float64. `dtypes` are the operands' own, for a call that takes no others."""
    if call.operator == "CastLike" and args[1].is_floating_point():
        return args[0].double()
    casts = call.operator == "Cast" and kwargs["to"] in _NARROW_FLOATS
    try:
        result = execute(call, args, {**kwargs, "to": _DOUBLE} if casts else kwargs)
    except Exception:  # a subgraph's constants are narrow, and ONNX Runtime lacks wide kernels
        own = iter(dtypes)
        narrow = _map(args, lambda each: each.to(next(own)))
        named = {key: _map(arg, lambda each: each.to(next(own))) for key, arg in kwargs.items()}
        try:
            result = execute(call, narrow, named)
        except Exception as error:
            raise RuntimeError(str(error)) from error
    return _map(result, lambda each: each.double() if each.is_floating_point() else each)


def rounded_defaults(call: Call) -> dict[str, float]:
    attributes = schema.attributes if (schema := schema_of(call.op)) else {}
    left = {key: default_of(each) for key, each in attributes.items() if key not in call.kwargs}
    return {
        key: value
        for key, value in left.items()
        if isinstance(value, float) and float(f"{value:.7g}") != value
    }


def _map(value: Any, change: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(_map(each, change) for each in value)
    return change(value) if isinstance(value, torch.Tensor) else value
