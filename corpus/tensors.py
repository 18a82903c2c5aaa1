"""Working with tensors of any strides."""

import torch


def span(tensor: torch.Tensor) -> torch.Tensor:
    """A flat view of the memory from a tensor's first element to its last, gaps included."""
    reach = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.detach().as_strided((reach + 1 if tensor.numel() else 0,), (1,))


def copy_tensor(tensor: torch.Tensor, dtype: torch.dtype | None = None) -> torch.Tensor:
    """A copy with the same strides, also when it is sliced or expanded, which `clone` is not."""
    dtype = dtype or tensor.dtype
    if tensor.is_contiguous():
        copy = torch.empty_strided(tensor.shape, tensor.stride(), dtype=dtype)
        return copy.copy_(tensor.detach())
    # `set_` makes a tensor that is no view, so a compiler sees strides and no base behind them.
    memory = span(tensor).to(dtype, copy=True).untyped_storage()
    return torch.empty(0, dtype=dtype).set_(memory, 0, tensor.shape, tensor.stride())


def unexpanded(tensor: torch.Tensor) -> tuple[slice, ...]:
    """An index that leaves out what `expand` repeats, which `copy_` refuses to write."""
    return tuple(slice(None) if stride else slice(1) for stride in tensor.stride())


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def addresses(tensor: torch.Tensor) -> torch.Tensor:
    """For each element, its position in the storage."""
    memory = torch.arange(tensor.untyped_storage().nbytes() // tensor.element_size())
    return memory.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
