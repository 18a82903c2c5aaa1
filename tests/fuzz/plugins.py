"""Targets that wrap eager PyTorch and misbehave when a program calls `tanh`."""

import itertools
import os
import signal
import subprocess
import sys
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
two_bugs = _on(["tanh", "sin"], lambda result: result + 1)  # which one line causes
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


def two_causes(module, example_inputs, dynamic_shapes):
    wrong_sin = _on(["sin"], lambda result: result + 2)
    return wrong_sin(wrong(module, (), None), (), None)


def flaky(module, example_inputs, dynamic_shapes):
    return (correct if next(_compiles) % 3 == 2 else raises)(module, (), None)


def fuses_in_place(module, example_inputs, dynamic_shapes):
    """Right, though the module that it leaves behind is another."""
    linear = module.linear
    linear.weight.data.mul_(2)
    module.linear = torch.nn.Sequential(linear)
    module.linear.register_forward_pre_hook(lambda _, inputs: inputs[0] / 2)
    return module


def drops_a_submodule(module, example_inputs, dynamic_shapes):
    module.linear = torch.nn.Identity()
    return module


def drops_a_key(module, example_inputs, dynamic_shapes):
    return lambda x: {key: each for key, each in module(x).items() if key != "steps"}


def swaps_keys(module, example_inputs, dynamic_shapes):
    return lambda x: dict(reversed(module(x).items()))


def _refuse(result):
    try:
        {}["tanh"]
    except KeyError as error:
        raise NotImplementedError("no rule") from error


lacks_with_a_cause = _on(["tanh"], _refuse)
leaves_quietly = _on(["tanh"], lambda result: os._exit(0))
leaks = _on(["tanh"], lambda result: _raise(ValueError(_leaked())))


def _leaked():
    long, odd, brief = (os.environ[f"{name}_TOKEN"] for name in ("LONG", "ODD", "BRIEF"))
    return f"\ufffe {brief} {odd!r} {long[:12]}... {'.' * 50} {long} {'.' * 330} {long}"


def only_in_a_campaign(module, example_inputs, dynamic_shapes):
    return (raises if "fuzz.workers" in sys.modules else correct)(module, (), None)


def only_once(module, example_inputs, dynamic_shapes):
    if not os.path.exists("failed"):
        open("failed", "w").close()
        raise ValueError("a cold cache")
    return module


def leaves_a_daemon(module, example_inputs, dynamic_shapes, note, ends="well"):
    daemon = subprocess.Popen(["sleep", "600"], start_new_session=True)
    with open(note, "w") as file:
        print(daemon.pid, file=file)
    return (correct if ends == "well" else segfaults)(module, (), None)


def floods(module, example_inputs, dynamic_shapes):
    for _ in range(300):
        os.write(2, b"x" * (1 << 20))
        time.sleep(0.002)
    raise ValueError(f"its log has {os.fstat(2).st_size >> 20} MiB")


def _refuse_argsort(result):
    raise NotImplementedError("Unsupported function types ['sort.stable']")


lacks_argsort = _on(["argsort"], _refuse_argsort)
