"""The option `codegen=triton`: Inductor's code for a GPU, on a machine with none.

The other modules here stand in for the GPU. A repro holds their text, so they import nothing else
of ours but `NotCompiledError`, and no two of them define the same name.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module
from typing import Any

from corpus.errors import InputError
from fuzz.targets import cuda, depths, switches
from fuzz.targets.target import Option, Options, install_command, installed_version

CODEGEN, CPP, TRITON = "codegen", "cpp", "triton"
INTERPRETER = "interpreter"  # a stage, in which slowness and death are not Inductor's
COMPONENT = "Inductor's code for a GPU"
_WITH = (CODEGEN, TRITON)
# Inductor's settings that make it write other kinds of kernel. None may change a result.
_KERNELS: dict[str, dict[str, Any]] = {
    "loops": {"triton.persistent_reductions": False, "unroll_reductions_threshold": 1},
    "cooperative": {
        "triton.cooperative_reductions": True,
        "triton.force_cooperative_reductions": True,
    },
    "block_pointers": {"triton.use_block_ptr": True},
    "tiles": {"triton.prefer_nd_tiling": True, "triton.max_tiles": 3},
    "tiled_reductions": {"triton.prefer_nd_tiling": True, "triton.tile_reductions": True},
    "combo": {"combo_kernels": True},
    "templates": {"max_autotune_gemm": True},
    "native_matmul": {"triton.native_matmul": True},
    "coordinate_descent": {"coordinate_descent_tuning": True},
}
_REFUSED = {"block_pointers", "native_matmul"}  # Inductor says that it does not take both
_MIXES = [each for each in switches.mixes(list(_KERNELS)) if _REFUSED - set(each.split("+"))]
OPTIONS = {
    CODEGEN: Option(
        "triton writes a GPU's kernels, and interprets them",
        (CPP, TRITON),
        (CPP, CPP, TRITON),
        gates_ops=True,
        not_varied_on_gpu=(TRITON,),
        places=True,
    ),
    "kernels": Option(
        "kinds of kernel to ask for, joined by +",
        ("none",),
        # A model's reductions are loops, and a generated program's are too short for that.
        (*_MIXES, *["loops"] * 48),
        tuple(_KERNELS),
        only_with=_WITH,
    ),
    "blocks": Option(
        "their sizes, among those that autotuning may pick",
        ("tuned", "small", "large"),
        ("tuned", "tuned", "small", "small", "large"),
        only_with=_WITH,
    ),
    "order": Option(
        "in which the blocks run", ("forward", "reversed", "shuffled"), only_with=_WITH
    ),
}
OTHER_BLOCKS = {"blocks": "small", "order": "shuffled"}  # a file is checked with these too


def is_chosen(options: Options) -> bool:
    return options.get(CODEGEN) == TRITON


def is_installed() -> bool:
    return installed_version(TRITON) is not None


def clashes(options: Options) -> bool:
    """Whether one of them only has a meaning for C++."""
    is_wrapped = switches.WRAPPER in options["switches"]
    return is_wrapped or (options["depth"], options["threads"]) != (depths.FULL, "1")


def vet(options: Options) -> None:
    if not is_chosen(options):
        for key in (
            k for k, each in OPTIONS.items() if options.get(k, each.values[0]) != each.values[0]
        ):
            raise InputError(f"{key}={options[key]} is for Triton's kernels: add codegen=triton")
        return
    if options[cuda.DEVICE] == cuda.CUDA:
        raise InputError("codegen=triton is for a machine with no GPU: device=cuda implies Triton")
    if clashes(options):
        raise InputError(
            f"depth, threads and {switches.WRAPPER} are for codegen=cpp: leave them out"
        )
    if not is_installed():
        raise InputError(
            "codegen=triton needs triton, which is not installed. "
            f"Install it with: {install_command(TRITON)}"
        )


def settings(options: Options) -> dict[str, Any]:
    """Of Inductor."""
    names = options["kernels"].split("+") if is_chosen(options) else []
    return {key: value for name in names for key, value in _KERNELS.get(name, {}).items()}


def load() -> Any:
    return import_module(f"{__name__}.device")


def standing_in(
    options: Options, enter: Callable[[str], None] = lambda stage: None
) -> AbstractContextManager[None]:
    """Inside, `torch.compile` works as the options say."""

    @contextmanager
    def launch() -> Iterator[None]:
        enter(INTERPRETER)
        try:
            yield
        finally:
            enter("run")

    if not is_chosen(options):
        return nullcontext()
    return load().without_a_gpu(options["blocks"], options["order"], launch)
