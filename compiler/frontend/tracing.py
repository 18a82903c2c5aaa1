"""How the compiler exports a module: `torch.export`, kept clear of its known faults."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.overrides import TorchFunctionMode

from compiler.frontend import torch_internals

_MASKS = (torch.bool, torch.uint8)


def export(
    module: torch.nn.Module, examples: Sequence[Any], dynamic: Any = None
) -> ExportedProgram:
    # Export would also guard the tensor that an example is a view of. A detached one is no view.
    flat, structure = torch_internals.flatten(tuple(examples))
    plain = [x.detach() if isinstance(x, torch.Tensor) else x for x in flat]
    with _BroadcastableIndices():
        return torch.export.export(
            module, torch_internals.unflatten(plain, structure), dynamic_shapes=dynamic
        )


class _BroadcastableIndices(TorchFunctionMode):
    """Fake tensors leave a 0-dim index out when they broadcast, and get the wrong shape.

    Beside an index with dims, one of a single element means the same, and is traced correctly.
    """

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if func in (torch.ops.aten.index, torch.ops.aten.index.Tensor) and len(args) == 2:
            source, indices = args
            if any(each is not None and each.dim() for each in indices):
                args = source, [each.unsqueeze(0) if _is_scalar(each) else each for each in indices]
        return func(*args, **(kwargs or {}))


def _is_scalar(index: torch.Tensor | None) -> bool:
    return index is not None and not index.dim() and index.dtype not in _MASKS
