"""The memory that an interpreted kernel sees, in which no address can stray into another tensor."""

import numpy as np
import torch

_SPACING = 48  # bits between the addresses of two arguments


class IllegalAccessError(RuntimeError):
    pass


class Memory:
    """Each argument gets an address far from all others, so an address says whose it is."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.rows: list[tuple[int, int, int]] = []  # the address, and the bytes before and after it

    def add(self, name: str, tensor: torch.Tensor) -> int:
        before = int(tensor.storage_offset()) * tensor.element_size()
        storage = tensor.untyped_storage()  # as_strided may reach all of it
        self.names.append(name)
        self.rows.append((storage.data_ptr() + before, before, storage.nbytes() - before))
        return len(self.rows) << _SPACING

    def real(self, pointers: np.ndarray, mask: np.ndarray, size: int, doing: str) -> np.ndarray:
        """The true addresses of elements of `size` bytes."""
        given = pointers.astype(np.int64)
        which = np.clip((given + (1 << _SPACING - 1)) >> _SPACING, 1, len(self.rows))
        start, before, after = np.array(self.rows).T[:, which - 1]
        offset = given - (which << _SPACING)
        outside = mask & ((offset < -before) | (offset > after - size))
        if outside.any():
            at = tuple(np.argwhere(outside)[0])
            raise IllegalAccessError(
                f"a {doing} outside its tensor\n{self.names[which[at] - 1]} has "
                f"{after[at] // size} elements, and the index is {offset[at] // size}"
            )
        return (start + offset).astype(np.uint64)
