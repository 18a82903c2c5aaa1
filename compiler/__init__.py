"""An optimising compiler from PyTorch and ONNX programs to native CPU code, through LLVM."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from compiler.errors import ShapeError, UnsupportedError
from compiler.frontend.doors import declared_dims, open_door
from compiler.function import CompiledFunction
from compiler.options import PASSES, Options, pass_names
from compiler.pipeline import STAGES
from compiler.training.module import TrainableModule

__all__ = ["PASSES", "STAGES", "ShapeError", "UnsupportedError", "compile", "trainable"]


def compile(
    module: Any,
    example_inputs: Sequence[Any],
    dynamic_shapes: Any = None,
    *,
    opt_level: int = 2,
    disable: Iterable[str] = (),
    checked: bool = False,
    threads: int | None = None,
    vector_bits: int = 512,
    triple: str = "",
) -> CompiledFunction:
    """Compiles `module` for inputs like `example_inputs`, and returns a function to call.

    Args:
        module: A module or function, an FX graph of ATen calls, an `ExportedProgram`, a
            TorchScript trace, or an `onnx.ModelProto`.
        example_inputs: They fix the dtypes, the ranks and the sizes that are not dynamic.
        dynamic_shapes: As `torch.export.export` takes it. Exported programs and ONNX models
            carry their own.
        opt_level: LLVM's level, from 0 to 3. The compiler's own passes run at every level.
        disable: Names from `PASSES` to leave out.
        checked: Check every memory access of the generated code, and put guard zones around
            its buffers.
        threads: The most threads for one kernel. The default follows `torch.get_num_threads()`.
        vector_bits: The widest vectors to use, if the processor has them: 128, 256 or 512.
        triple: Another system to compile for, such as `aarch64-linux-gnu`. The function can then
            be printed, but not called.

    The function's `text(stage)` prints the program after any of `STAGES`.

    Raises:
        UnsupportedError: The compiler lacks an operator or a dtype. The message names it.
        ShapeError: The inputs do not fit the program.
    """
    options = Options(opt_level, pass_names(disable), checked, threads, vector_bits, triple)
    examples = _as_tuple(example_inputs)
    return CompiledFunction(open_door(module, examples, dynamic_shapes), examples, options)


def trainable(
    module: Callable[..., Any],
    example_inputs: Sequence[Any],
    dynamic_shapes: Any = None,
    **options: Any,
) -> Callable[..., Any]:
    """Compiles the forward and backward pass of `module`, and returns a function to call.

    Its results have gradients. It uses the module's own parameters, buffers and mode, as they are
    at each call. Compiling runs nothing, so it changes no buffer and draws no random number.

    Args:
        module: A module or a function that Dynamo can trace as one graph.
        example_inputs: Those that require a gradient get one.
        dynamic_shapes: The dims to leave open, with one entry for each input, as in `compile`.
        options: The keyword arguments of `compile`.

    Raises:
        UnsupportedError: Either pass needs something that the compiler lacks.
    """
    examples = _as_tuple(example_inputs)
    dynamic = declared_dims(module, examples, dynamic_shapes)
    return TrainableModule(module, examples, dynamic, Options.from_keywords(options))


def _as_tuple(example_inputs: Sequence[Any]) -> tuple[Any, ...]:
    if not isinstance(example_inputs, Sequence):
        raise TypeError("example_inputs must be a tuple or a list, even for one input")
    return tuple(example_inputs)
