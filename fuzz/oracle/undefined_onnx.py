"""The elements of an ONNX node's results that the standard leaves open."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

from corpus.program import Call, schema
from fuzz.oracle.open_result import Undefined, does_not_fit


def in_node(
    call: Call, args: tuple[Any, ...], kwargs: dict[str, Any], results: list[Tensor]
) -> Iterator[Undefined]:
    name = call.operator
    whole = [torch.ones_like(each, dtype=torch.bool) for each in results]
    trains = name == "Dropout" and len(args) > 2 and args[2] is not None and bool(args[2])
    if trains or name.startswith(("Random", "Bernoulli", "Multinomial")):
        yield from (Undefined(at, each, is_random=True) for at, each in enumerate(whole))
    elif name == "TopK" and not kwargs.get("sorted", 1) and int(args[1]) > 1:
        size = args[0].shape[kwargs.get("axis", -1)]
        yield from (Undefined(0, whole[0]), Undefined(1, whole[1], size))
    elif name in ("Cast", "CastLike"):
        is_float = isinstance(args[0], Tensor) and args[0].is_floating_point()
        if is_float and not results[0].is_floating_point() and results[0].dtype != torch.bool:
            yield Undefined(0, does_not_fit(args[0], results[0].dtype))
    elif name.startswith("Scatter") and kwargs.get("reduction", "none") == "none":
        # Where the first and the last write to an element are not the same, order decides.
        order = torch.arange(args[2].numel(), dtype=torch.float64).reshape(args[2].shape)
        axes = list(range(args[1].dim() - 1)) if name == "ScatterND" else [kwargs.get("axis", 0)]
        run = partial(schema.function(call.op), torch.zeros_like(args[0], dtype=torch.float64))
        last = run(args[1], order, **kwargs)
        yield Undefined(0, last != run(args[1].flip(axes), order.flip(axes), **kwargs))
