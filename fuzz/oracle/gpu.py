"""A check on a GPU, whose errors come late and spoil the process."""

from __future__ import annotations

import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from corpus.errors import InputError, message_of
from fuzz.host import gpus
from fuzz.oracle.verdict import EAGER, ORACLE, Outcome, Signature
from fuzz.workers.sandbox import Enter

_FULL = re.compile(
    r"CUDA out of memory|(CUDA (driver )?error|\[CUDA\]): out of memory|CU[A-Z]+_\w*ALLOC\w*_FAILED"
)
_FORKED = "Cannot re-initialize CUDA in forked subprocess"
_NO_TOOLKIT = "CUDA_HOME environment variable is not set"
OUT_OF_MEMORY = "the GPU ran out of memory"


def is_no_fault(message: str) -> bool:
    """Whether an error only says that the card is full."""
    if _FORKED in message:
        raise RuntimeError("a worker has used CUDA, so that its sandboxes cannot")
    return bool(_FULL.search(message))


def require_toolkit(message: str) -> None:
    """Triton brings its own tools, but C++ for a GPU needs headers that torch's wheels lack."""
    if _NO_TOOLKIT in message:
        raise InputError(
            "on a GPU, cpp_wrapper and AOTInductor need the CUDA toolkit, and torch finds none. "
            "Install it, and name its folder in CUDA_HOME"
        )


def keep_to_the_budget() -> None:
    """Raises if this process cannot use the GPU, which no check must take for a verdict."""
    try:
        torch.cuda.set_per_process_memory_fraction(gpus.share())
    except RuntimeError as error:
        if not is_no_fault(message_of(error)):  # a full card says so again in the check
            raise


def fault() -> str:
    """What a kernel has done wrong, such as an illegal access. No later call can succeed."""
    try:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
    except RuntimeError as error:
        return message_of(error).partition("\n")[0]
    return ""


def watched(check: Callable[[Enter], Outcome], enter: Enter) -> Outcome:
    """Kernels run while Python goes on, so a fault is that of the last stage that began well."""
    stage, log = EAGER, ""

    def enter_if_well(name: str) -> None:
        nonlocal stage
        if not fault():
            enter(stage := name)

    try:
        outcome = check(enter_if_well)
    except Exception as error:
        if is_no_fault(message_of(error)):
            return Outcome("unstable", OUT_OF_MEMORY)
        if not fault():
            raise
        log = "".join(traceback.format_exception_only(error))
    if not (said := fault()):
        return outcome
    if is_no_fault(said):
        return Outcome("unstable", OUT_OF_MEMORY)
    if stage == EAGER:
        return Outcome("invalid", f"in eager PyTorch, {said}", EAGER)
    stage = "run" if stage == ORACLE else stage
    cause = said.rpartition("error: ")[2]  # which torch and Triton word alike
    return Outcome("crash", said, stage, Signature("crash", stage, cause), log or said)


@contextmanager
def portable_kernels() -> Iterator[None]:
    """For a tape that the CPU is to run again: no call of cuDNN's or of a fused attention."""
    from torch.nn.attention import SDPBackend, sdpa_kernel

    cuda, cudnn = torch.backends.cuda, torch.backends.cudnn
    before = cudnn.enabled, cuda.fp16_bf16_reduction_math_sdp_allowed()
    cudnn.enabled = False
    cuda.allow_fp16_bf16_reduction_math_sdp(True)  # a fused kernel rounds its scores too
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        cudnn.enabled = before[0]
        cuda.allow_fp16_bf16_reduction_math_sdp(before[1])
