"""Working with tensors of any strides."""

import torch


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether it is numbers in memory at strides: not sparse, nested, quantised or meta."""
    odd = tensor.is_meta or tensor.is_nested or tensor.is_quantized
    return tensor.layout == torch.strided and not odd


def dense(tensor: torch.Tensor) -> torch.Tensor:
    """Its numbers as a plain tensor. A meta tensor has none, so it gives zeros."""
    if tensor.is_meta:
        return torch.zeros((), dtype=tensor.dtype).expand(tensor.shape)
    if tensor.is_nested:
        return torch.nested.to_padded_tensor(tensor, 0)
    return tensor.dequantize() if tensor.is_quantized else tensor.to_dense()


def real(tensor: torch.Tensor) -> torch.Tensor:
    """A complex tensor as pairs of floats, and a float8 one as float32: both can be judged."""
    if tensor.is_floating_point() and tensor.element_size() == 1:
        return tensor.float()
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


def same(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """Where they are equal, or both NaN."""
    return (left == right) | (left.isnan() & right.isnan())


def identical(left: torch.Tensor, right: torch.Tensor) -> bool:
    if not (is_plain(left) and is_plain(right)):
        left, right = dense(left), dense(right)
    if left.dtype != right.dtype or left.shape != right.shape:
        return False
    if left.dtype == torch.complex32:  # hardly any op takes it
        left, right = real(left), real(right)
    return torch.equal(left, right) or bool(same(left, right).all())


def span(tensor: torch.Tensor) -> torch.Tensor:
    """A flat view of the memory from a tensor's first element to its last, gaps included."""
    reach = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.detach().as_strided((reach + 1 if tensor.numel() else 0,), (1,))


def copy_tensor(
    tensor: torch.Tensor, dtype: torch.dtype | None = None, device: torch.device | str | None = None
) -> torch.Tensor:
    """A copy with the same strides, also when it is sliced or expanded, which `clone` is not."""
    dtype, device = (
        dtype or tensor.dtype,
        device if device and not tensor.is_meta else tensor.device,
    )
    if not is_plain(tensor):
        return tensor.detach().to(device, dtype, copy=True)
    if tensor.is_contiguous():
        copy = torch.empty_strided(tensor.shape, tensor.stride(), dtype=dtype, device=device)
        return copy.copy_(tensor.detach())
    # `set_` makes a tensor that is no view, so a compiler sees strides and no base behind them.
    memory = span(tensor).to(device, dtype, copy=True).untyped_storage()
    return torch.empty(0, dtype=dtype, device=device).set_(memory, 0, tensor.shape, tensor.stride())


def unexpanded(tensor: torch.Tensor) -> tuple[slice, ...]:
    """An index that leaves out what `expand` repeats, which `copy_` refuses to write."""
    return tuple(slice(None) if stride else slice(1) for stride in tensor.stride())


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def addresses(tensor: torch.Tensor) -> torch.Tensor:
    """For each element, its position in the storage."""
    memory = torch.arange(tensor.untyped_storage().nbytes() // tensor.element_size())
    return memory.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
