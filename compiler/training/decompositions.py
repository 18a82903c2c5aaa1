"""Which of PyTorch's own decompositions AOTAutograd applies."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch

from compiler.frontend import torch_internals
from compiler.frontend.calls import lowering_of
from compiler.frontend.torch_internals import Operator, schema_of


@cache
def decompositions() -> dict[Operator, Callable[..., Any]]:
    """Those of operators without a rule. A random one would draw other numbers than eager."""
    return {
        op: decomposition
        for op, decomposition in torch_internals.core_decompositions().items()
        if isinstance(op, Operator)
        and lowering_of(op, training=True) is None
        and not schema_of(op).writes
        and torch.Tag.nondeterministic_seeded not in op.tags
    }
