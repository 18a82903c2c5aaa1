"""Targets that wrap eager PyTorch and misbehave when a program calls `tanh`."""

import itertools
import os
import signal
import time

import torch
from torch.overrides import TorchFunctionMode


def _on(names, misbehave):
    class Mode(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            result = func(*args, **(kwargs or {}))
            return misbehave(result) if getattr(func, "__name__", "") in names else result

    def target(module, example_inputs, dynamic_shapes):
        def compiled(*inputs):
            with Mode():
                return module(*inputs)

        return compiled

    return target


def _raise(error):
    raise error


def _eat(result):
    hoard = []
    while True:
        hoard.append(torch.ones(1 << 24))


correct = _on([], None)
wrong = _on(["tanh"], lambda result: result + 1)
two_bugs = _on(["tanh", "sin"], lambda result: result + 1)
raises = _on(["tanh"], lambda result: _raise(ValueError(f"bad \x1b[31m[red]{result.shape}")))
lacks = _on(["tanh"], lambda result: _raise(NotImplementedError("no hyperbolic functions")))
segfaults = _on(["tanh"], lambda result: os.kill(os.getpid(), signal.SIGSEGV))
hangs = _on(["tanh"], lambda result: time.sleep(3600))
eats_memory = _on(["tanh"], _eat)


def crowded(module, example_inputs, dynamic_shapes):
    if len(example_inputs) > 2:
        raise ValueError("out of registers")
    return module


def small_transport(module, example_inputs, dynamic_shapes, megabytes="400"):
    if sum(each.nbytes for each in example_inputs) > int(megabytes) * 10**6:
        raise ConnectionResetError("the peer went away")
    return module


def raises_or_wrong(module, example_inputs, dynamic_shapes):
    return raises(_on(["sin"], lambda result: result + 1)(module, (), None), (), None)


_compiles = itertools.count()


def flaky(module, example_inputs, dynamic_shapes):
    return (correct if next(_compiles) % 3 == 2 else raises)(module, (), None)
