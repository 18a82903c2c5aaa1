"""Has Inductor compile each graph for a CUDA GPU that is not there, and runs that on the CPU.

Dynamo and autograd see the CPU's tensors, as eager does. From the ATen graph on, all is CUDA's.
"""

import ctypes
import inspect
import math
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
import torch.utils._triton
from torch._dynamo.device_interface import CudaInterface
from torch._inductor import async_compile, codecache, compile_fx, graph, scheduler, select_algorithm
from torch._inductor.runtime import triton_helpers
from torch._subclasses import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.utils._pytree import tree_map

from fuzz.targets.target import NotCompiledError
from fuzz.targets.triton.kernel import Kernel, Launching

_GPU = torch.device("cuda", 0)
_H100 = SimpleNamespace(
    name="NVIDIA H100",
    gcnArchName="NVIDIA H100",
    major=9,
    minor=0,
    multi_processor_count=132,
    regs_per_multiprocessor=65536,
    max_threads_per_multi_processor=2048,
    max_threads_per_block=1024,
    warp_size=32,
    shared_memory_per_block_optin=232448,
    L2_cache_size=50 << 20,
    total_memory=80 << 30,
)
# What would time a kernel or record it, or spare us a compile.
_UNTIMED = {
    "benchmark_fusion": False,
    "benchmark_combo_kernel": False,
    "triton.multi_kernel": 0,
    "triton.cudagraphs": False,
    "triton.autotune_at_compile_time": False,
    "autotune_local_cache": False,
}
# Only these hear that there is a GPU. Others would try to use it.
_ASKS_WHICH_GPU = re.compile(
    r"_inductor/(utils|runtime/triton_heuristics|template_heuristics/triton)\.py:(?!get_device_tflops)"
)
_DECOMPOSITIONS = re.compile(r"_inductor/decomposition\.py|decompositions_for_rng\.py")
_PACKS_FOR_THE_CPU = re.compile(r"_inductor/fx_passes/(mkldnn_fusion|quantization)\.py")
_BY_DEVICE = {"mm", "addmm", "bmm", "convolution_backward", "bernoulli_", "bernoulli_p"}
_BY_DEVICE |= {"masked_scatter", "grid_sampler_2d"}


def _is_available() -> bool:
    code = sys._getframe(1).f_code
    return bool(_ASKS_WHICH_GPU.search(f"{code.co_filename}:{code.co_name}"))


def _device_of(kind: type) -> property:
    """Decompositions and freezing run while the graph is the CPU's. They get CUDA's answer."""
    real = inspect.getattr_static(kind, "device").__get__

    def device(tensor: torch.Tensor) -> torch.device:
        code = sys._getframe(1).f_code
        decomposes = code.co_name in _BY_DEVICE and _DECOMPOSITIONS.search(code.co_filename)
        return _GPU if decomposes or _PACKS_FOR_THE_CPU.search(code.co_filename) else real(tensor)

    return property(device)


def _compile_for_cuda(
    compile_graph: Callable[..., Any], module: Any, inputs: Any, **options: Any
) -> Any:
    moved: dict[int, tuple[Any, Any]] = {}

    def move(value: Any) -> Any:
        if isinstance(value, FakeTensor) and id(value) not in moved:
            with torch._subclasses.fake_tensor.in_kernel_invocation_manager(value.fake_mode):
                moved[id(value)] = value, FakeTensor(value.fake_mode, value.detach(), _GPU)
        elif isinstance(value, torch.Tensor) and id(value) not in moved:
            constants[id(value)] = value
        return _GPU if isinstance(value, torch.device) else moved.get(id(value), (0, value))[1]

    constants: dict[int, torch.Tensor] = {}
    for part in (each for each in module.modules() if isinstance(each, torch.fx.GraphModule)):
        for node in part.graph.nodes:
            node.args, node.kwargs = torch.fx.node.map_aggregate((node.args, node.kwargs), move)
            if "val" in node.meta:
                node.meta["val"] = tree_map(move, node.meta["val"])
            if node.op == "get_attr":
                move(_unseen(part, node.target))
        part.recompile()
    real = torch._C.TensorBase.device.__get__
    device = property(lambda tensor: _GPU if id(tensor) in constants else real(tensor))
    if options.get("cpp_wrapper") or options.get("aot_mode"):
        raise NotCompiledError("a wrapper in C++ needs a GPU")
    options["cudagraphs"] = compile_fx.BoxedBool(False)
    with (
        patch.object(torch.Tensor, "device", device),
        _device_guard(),
        torch._inductor.config.patch(_UNTIMED),
    ):
        return compile_graph(module, [*map(move, inputs)], **options)


def _unseen(module: Any, name: str) -> Any:
    """A frozen weight becomes an alias, because its fake tensor for the CPU is remembered."""
    if name.startswith("_frozen_param"):
        alias = getattr(module, name).detach()
        delattr(module, name)
        module.register_buffer(name, alias)
    return torch.fx.graph_module._get_attr(module, name)


@contextmanager
def _device_guard() -> Iterator[None]:
    """Some ops switch to their tensor's device, even a fake one. The CPU's guard does nothing."""
    library = ctypes.CDLL(f"{torch.__path__[0]}/lib/libc10.so")
    guards = (ctypes.c_void_p * 2).in_dll(library, "_ZN3c104impl26device_guard_impl_registryE")
    own, guards[1] = guards[1], guards[0]
    try:
        yield
    finally:
        guards[1] = own


def _propagate(propagate: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """The graph was traced for the CPU, so it may hold what eager would not do on CUDA."""
    try:
        return propagate(*args, **kwargs)
    except Exception as error:
        raise NotCompiledError(f"the graph cannot be moved to CUDA: {error}") from error


def _unwritten(size: Any, stride: Any, dtype: torch.dtype) -> torch.Tensor:
    """An element that no kernel writes is then wrong in every run."""
    tensor = torch.empty_strided(size, stride, dtype=dtype)
    tensor.untyped_storage().fill_(1 if dtype == torch.bool else 0x7B)  # type: ignore[attr-defined]
    return tensor


def _restrided(check: Any, tensor: torch.Tensor, size: Any, stride: Any, op: str = "") -> None:
    """An op that falls back to eager runs the CPU's kernel, whose result may have other strides."""
    if "torch.ops" in str(op) and tensor.shape == size and tensor.stride() != stride:
        try:
            check(tensor, size, stride)
        except AssertionError:
            tensor.set_(_unwritten(size, stride, tensor.dtype).copy_(tensor))  # type: ignore[call-overload]
    check(tensor, size, stride, op)


def _load_for_the_cpu(load: Callable[[Any], Any], lowering: Any) -> Any:
    module = load(lowering)
    module.device = lambda **where: torch.device("cpu")
    module.empty_strided_cuda = _unwritten
    return module


def _choose(blocks: str, cache: Any, name: str, choices: list[Any], *rest: Any, **more: Any) -> Any:
    """In place of timing the kernels for a matmul or a convolution."""
    if not choices:
        raise cache.create_no_valid_choices(name, "No choices exist for backend.")
    templates = [
        each for each in choices if isinstance(each, select_algorithm.TritonTemplateCaller)
    ]
    templates.sort(key=lambda each: math.prod(eval(str(each.info_dict().get("tile_shape", "[]")))))
    at = {"small": 0, "large": -1}.get(blocks, len(templates) // 2)
    choice = templates[at] if templates else choices[0]
    return choice.output_node(), choice


@contextmanager
def without_a_gpu(
    blocks: str = "tuned",
    order: str = "forward",
    around: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> Iterator[None]:
    """Inside, `torch.compile` writes Triton. `around` is entered for each launch."""

    def kernel(pool: Any, name: str, source: str, device_str: str = "") -> Kernel:
        tuner = getattr(codecache.PyCodeCache.load(source), name)
        return Kernel(tuner, Launching(blocks, order, around))

    load, compile_graph = graph.GraphLowering.compile_to_module, compile_fx._compile_fx_inner
    guards = torch._C._dynamo.guards
    changes: list[tuple[Any, str, Any]] = [
        (guards, "assert_size_stride", partial(_restrided, guards.assert_size_stride)),
        (compile_fx, "_compile_fx_inner", partial(_compile_for_cuda, compile_graph)),
        *((kind, "device", _device_of(kind)) for kind in (FakeTensor, FunctionalTensor)),
        (graph.GraphLowering, "compile_to_module", lambda it: _load_for_the_cpu(load, it)),
        (async_compile.AsyncCompile, "triton", kernel),
        (
            select_algorithm.AlgorithmSelectorCache,
            "__call__",
            lambda *a, **k: _choose(blocks, *a, **k),
        ),
        (compile_fx, "fake_tensor_prop", partial(_propagate, compile_fx.fake_tensor_prop)),
        (CudaInterface, "is_bf16_supported", lambda **how: True),
        # An op that falls back to eager will run on the CPU, and lay its result out as there.
        (torch._meta_registrations, "device_hint", lambda tensor: "cpu"),
        (torch.cuda, "is_available", _is_available),
        (torch.cuda, "is_tf32_supported", lambda: True),
        (scheduler, "has_triton", lambda: True),
        (triton_helpers, "set_driver_to_gpu", lambda: None),
        (torch.utils._triton, "triton_hash_with_backend", lambda: "interpreted"),
        (torch._C, "_cuda_getCurrentRawStream", lambda index: 0),
        (torch.cuda, "_DeviceGuard", nullcontext),
        (torch.cuda, "set_device", lambda index: None),
    ]
    for owner in (torch.cuda, CudaInterface, CudaInterface.Worker):
        changes += [
            (owner, "current_device", lambda: 0),
            (owner, "get_device_properties", lambda device=None: _H100),
        ]
    with ExitStack() as stack:
        for owner, name, value in changes:
            stack.enter_context(patch.object(owner, name, value, create=True))
        stack.enter_context(torch._inductor.config.patch(fx_graph_cache=False, compile_threads=1))
        stack.enter_context(torch._functorch.config.patch(enable_autograd_cache=False))
        yield
