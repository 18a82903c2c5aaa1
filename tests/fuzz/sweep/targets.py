"""Small compilers for the sweep to find fault with."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode


def _with(handle):
    class Mode(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            return handle(func, args, kwargs or {})

    def target(module, example_inputs, dynamic_shapes):
        def compiled(*inputs):
            with Mode():
                return module(*inputs)

        return compiled

    return target


def _ignores_the_sorter(func, args, kwargs):
    if func.overloadpacket is torch.ops.aten.searchsorted:
        func(*args, **kwargs)
        kwargs = {**kwargs, "sorter": None}
    return func(*args, **kwargs)


def _has_every_kernel(func, args, kwargs):
    try:
        return func(*args, **kwargs)
    except NotImplementedError:
        return args[0]


ignores_the_sorter = _with(_ignores_the_sorter)
has_every_kernel = _with(_has_every_kernel)
