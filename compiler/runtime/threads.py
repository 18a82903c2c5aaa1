"""Spreads a kernel's tasks over threads.

The threads are OpenMP's, which PyTorch has already loaded. A second pool would compete with that
one's spinning threads for the same cores. Without OpenMP, kernels run on the calling thread.
"""

import ctypes
from collections.abc import Callable
from functools import cache

from compiler.codegen.jit import support_library

_CHUNKS_PER_THREAD = 4


@cache
def _parallel_region() -> Callable[..., None] | None:
    for name in (None, "libgomp.so.1", "libomp.dylib"):
        try:
            region = ctypes.CDLL(name).GOMP_parallel
        except (OSError, AttributeError):
            continue
        region.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint]
        region.restype = None
        return region
    return None


def run_in_parallel(kernel: int, args: int, tasks: int, grain: int, threads: int) -> None:
    """Each call of the kernel starts at a multiple of `grain`."""
    chunk = -(-tasks // (threads * _CHUNKS_PER_THREAD * grain)) * grain
    job = (ctypes.c_int64 * 5)(0, kernel, args, tasks, chunk)
    work = support_library()["work"]
    if region := _parallel_region():
        region(work, job, threads, 0)
    else:
        ctypes.CFUNCTYPE(None, ctypes.c_void_p)(work)(job)
