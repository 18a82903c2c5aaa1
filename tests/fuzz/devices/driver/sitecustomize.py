"""A stand-in for NVIDIA's driver, for every Python that has this folder on its path.

It keeps the driver's rules: the first call fixes which cards are visible, a fork of a process that
has made one cannot use CUDA, and an error of a kernel stays until the process ends. Its tensors
are the CPU's, unless SIMULATED_CUDA names a build of `simulated.cpp`. Either way it shows how
opsift handles a GPU, and nothing about a GPU's kernels.
"""

import ctypes
import importlib.util
import os
import sys
from types import SimpleNamespace

CARDS, LIBRARY = 2, os.environ.get("SIMULATED_CUDA")
state = {"pid": None, "cards": 0, "used": False, "fault": "", "placed": False, "share": 1.0}


def visible():
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    return CARDS if named is None else len([each for each in named.split(",") if each.isdigit()])


def count():
    return visible() if os.environ.get("PYTORCH_NVML_BASED_CUDA_CHECK") == "1" else ask_the_driver()


def ask_the_driver():
    if state["pid"] is None:
        state.update(pid=os.getpid(), cards=visible(), variables=dict(os.environ))
    return state["cards"]


def start(*_):
    if not ask_the_driver():
        raise RuntimeError("No CUDA GPUs are available")
    if state["pid"] != os.getpid():
        raise RuntimeError("Cannot re-initialize CUDA in forked subprocess")
    state["used"] = True


def use(*_):
    start()
    if state["fault"]:
        raise RuntimeError(f"CUDA error: {state['fault']}\nCompile with `TORCH_USE_CUDA_DSA`")


def patch(torch):
    place = torch.set_default_device

    def set_default_device(device):
        state["placed"] = device == "cuda" and not start()
        place("cpu" if state["placed"] and not LIBRARY else device)

    def run_backward(*args, **named):
        ask_the_driver()  # autograd starts a thread for each card
        return engine(*args, **named)

    engine, torch.autograd._engine_run_backward = torch.autograd._engine_run_backward, run_backward
    torch.set_default_device = set_default_device
    for name, function in {
        "is_available": lambda: count() > 0,
        "device_count": visible,
        "synchronize": use,
        "_lazy_init": start,
        "is_initialized": lambda: state["used"] and state["pid"] == os.getpid(),
        "get_rng_state": lambda *_: start() or torch.zeros(16, dtype=torch.uint8, device="cpu"),
        "set_rng_state": start,
        "manual_seed": lambda seed: None,
        "manual_seed_all": lambda seed: None,
        "current_device": lambda: start() or 0,
        "get_device_properties": lambda *_: SimpleNamespace(name="stand-in", major=9, minor=0),
        "set_per_process_memory_fraction": lambda share, *_: start() or state.update(share=share),
        "is_current_stream_capturing": lambda: False,
        "is_bf16_supported": lambda *_, **__: True,
    }.items():
        function = (lambda own: lambda *args, **named: own(*args, **named))(function)
        setattr(torch.cuda, name, function)  # Dynamo wants each to be an object of its own


class AfterTorch:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name != "torch" or cls.is_finding:
            return None
        cls.is_finding = True
        spec, cls.is_finding = importlib.util.find_spec(name), False
        if LIBRARY:
            ctypes.CDLL(LIBRARY)
        load = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (load(module), patch(module))
        return spec

    is_finding = False


sys.meta_path.insert(0, AfterTorch)
_open = ctypes.CDLL.__init__
ctypes.CDLL.__init__ = lambda self, name, *args, **named: _open(
    self, None if name == "libcuda.so.1" else name, *args, **named
)
