"""A compiler with a function for each op. `FAULTS` names the ops that are broken now."""

import os

import torch
from torch.overrides import TorchFunctionMode


def lower_tanh(x):
    if x.dtype == torch.float64:
        return x.float().tanh().double()
    return x.tanh()


def lower_sin(x):
    return x.sin() + 1


def lower_cos(x):
    raise NotImplementedError("no cosine")


def lower_exp(x):
    raise ValueError("only tensors on a GPU")


def lower_by_table(name, x):
    if name in os.environ.get("FAULTS", "").split():
        raise KeyError("the table has a hole")
    return getattr(x, name)()


RULES = {"tanh": lower_tanh, "sin": lower_sin, "cos": lower_cos, "exp": lower_exp}


class Lowering(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        name = getattr(func, "__name__", "")
        if name in RULES:
            return RULES[name](*args)
        if name in ("neg", "abs"):
            return lower_by_table(name, *args)
        return {"floor": torch.ceil}.get(name, func)(*args, **(kwargs or {}))


def build(module, example_inputs, dynamic_shapes):
    def compiled(*inputs):
        with Lowering():
            return module(*inputs)

    return compiled
