"""Between PyTorch's tensors and a compiler's function of NumPy arrays, in a worker or a repro."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

# Torch and NumPy share bfloat16 only as bits.
CONVERSIONS = [
    "def to_numpy(t):",
    "    odd = t.dtype == torch.bfloat16",
    "    return t.view(torch.int16).numpy().view(ml_dtypes.bfloat16) if odd else t.numpy()",
    "",
    "def to_torch(a):",
    "    odd = a.dtype == ml_dtypes.bfloat16",
    '    return torch.tensor(a.view("int16")).view(torch.bfloat16) if odd else torch.tensor(a)',
    "",
]


def on_tensors(run: Callable[..., Any], fed: Sequence[int] | None) -> Callable[..., Any]:
    """`fed` are the positions of the tensors that `run` takes, if it does not take all."""
    import ml_dtypes
    import torch

    from corpus.leaves import tensor_leaves

    exec("\n".join(CONVERSIONS), names := {"torch": torch, "ml_dtypes": ml_dtypes})
    to_numpy: Any = names["to_numpy"]

    def compiled(*inputs: Any) -> Any:
        arrays = [to_numpy(each.contiguous()) for each in tensor_leaves(inputs)]
        return run(*(arrays if fed is None else (arrays[at] for at in fed)))

    return compiled


def bridge(bfloat16: bool, picks: bool) -> tuple[list[str], list[str]]:
    """A repro's imports and lines that do the same. With `picks`, it has defined `fed`."""
    there, back = ("to_numpy(t)", "to_torch(a)") if bfloat16 else ("t.numpy()", "torch.tensor(a)")
    tensors = "(inputs[at] for at in fed)" if picks else "inputs"
    return ["import ml_dtypes"] if bfloat16 else [], [
        "",
        *CONVERSIONS * bfloat16,
        "def compiled(*inputs):",
        f"    return [{back} for a in run(*[{there} for t in {tensors}])]",
    ]
