"""inductor 2.16.0: argmax (strided) crashes in build: AssertionError: Cooperative reductions don't support tiling reduction dims

Project: torch.compile
Kind: limitation
Blame: TritonKernel
Cause: Cooperative reductions refuse tiled reduction dims, when both settings are on
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.argmax()


def get_inputs():
    return [torch.ones(1, 2, 2).expand(2, 2, 2)]


def stand_in_for_a_gpu(blocks, order):
    """Has Inductor write its CUDA kernels, which Triton compiles and then interprets on the CPU.

    It needs `pip install triton`. With a GPU it is not called, and you can delete it.
    """
    import numpy as np
    import torch
    import re
    from collections.abc import Callable
    from dataclasses import replace
    from functools import partial
    from types import SimpleNamespace
    from typing import Any
    import triton.language as tl
    from triton.runtime.interpreter import InterpreterBuilder, TensorHandle, _get_np_dtype
    import ast
    from collections.abc import Callable, Iterator
    from contextlib import contextmanager
    from functools import cache, partial, reduce
    import triton
    from torch._inductor.runtime import triton_helpers
    from triton.language.extra import libdevice
    from triton.language.extra.cuda import libdevice as cuda_libdevice
    from triton.runtime import interpreter
    import itertools
    import random
    import threading
    from collections import deque
    import copy
    import linecache
    import math
    import traceback
    from contextlib import AbstractContextManager
    from dataclasses import dataclass
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource
    from triton.runtime.interpreter import TensorHandle, _get_np_dtype
    import ctypes
    import inspect
    import sys
    from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
    from unittest.mock import patch
    import torch.utils._triton
    from torch._dynamo.device_interface import CudaInterface
    from torch._inductor import async_compile, codecache, compile_fx, graph, scheduler, select_algorithm
    from torch._subclasses import FakeTensor
    from torch._subclasses.functional_tensor import FunctionalTensor
    from torch.utils._pytree import tree_map
    NotCompiledError = NotImplementedError

    _SPACING = 48  # bits between the addresses of two arguments

    class IllegalAccessError(RuntimeError):
        pass

    class Memory:
        """Each argument gets an address far from all others, so an address says whose it is."""

        def __init__(self) -> None:
            self.names: list[str] = []
            self.rows: list[tuple[int, int, int]] = []  # the address, and the bytes before and after it

        def add(self, name: str, tensor: torch.Tensor) -> int:
            before = int(tensor.storage_offset()) * tensor.element_size()
            storage = tensor.untyped_storage()  # as_strided may reach all of it
            self.names.append(name)
            self.rows.append((storage.data_ptr() + before, before, storage.nbytes() - before))
            return len(self.rows) << _SPACING

        def real(self, pointers: np.ndarray, mask: np.ndarray, size: int, doing: str) -> np.ndarray:
            """The true addresses of elements of `size` bytes."""
            given = pointers.astype(np.int64)
            which = np.clip((given + (1 << _SPACING - 1)) >> _SPACING, 1, len(self.rows))
            start, before, after = np.array(self.rows).T[:, which - 1]
            offset = given - (which << _SPACING)
            outside = mask & ((offset < -before) | (offset > after - size))
            if outside.any():
                at = tuple(np.argwhere(outside)[0])
                raise IllegalAccessError(
                    f"a {doing} outside its tensor\n{self.names[which[at] - 1]} has "
                    f"{after[at] // size} elements, and the index is {offset[at] // size}"
                )
            return (start + offset).astype(np.uint64)

    def _ilogb(x: torch.Tensor) -> torch.Tensor:
        exponent = torch.frexp(x).exponent - 1
        return exponent.masked_fill(x.isinf(), 2**31 - 1).masked_fill((x == 0) | x.isnan(), -(2**31))

    # Those that torch and torch.special lack, or spell in another way.
    _FUNCTIONS: dict[str, Callable[..., torch.Tensor]] = {
        **dict.fromkeys(("nearbyint", "rint", "llrint"), torch.round),
        **dict.fromkeys(("fmul_rn", "dmul_rn"), torch.mul),
        **dict.fromkeys(
            ("ldexp", "scalbn"), lambda x, n: torch.from_numpy(np.ldexp(x.numpy(), n.numpy()))
        ),
        **{name: getattr(torch.special, f"bessel_{name}") for name in ("j0", "j1", "y0", "y1")},
        "cyl_bessel_i0": torch.special.i0,
        "cyl_bessel_i1": torch.special.i1,
        "fast_tanh": torch.tanh,
        "fma": lambda x, y, z: torch.from_numpy(
            (np.longdouble(x) * y.numpy() + z.numpy()).astype(float)
        ),
        "ilogb": _ilogb,
        "powi": torch.pow,
        "rcp": torch.reciprocal,
    }
    _SAME = """acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf erfc erfcx erfinv exp
    exp2 expm1 floor fmod hypot isinf isnan lgamma log log10 log1p log2 nextafter pow rsqrt signbit sin
    sinh sqrt tan tanh trunc"""
    _FUNCTIONS |= {
        name: getattr(torch, name, None) or getattr(torch.special, name) for name in _SAME.split()
    }

    def call_libdevice(symbol: str, arrays: list[np.ndarray]) -> np.ndarray:
        """`symbol` is as the library has it: `__nv_expf` for float32, `__nv_exp` or `__nv_isnand`.

        The few instructions that Inductor writes as assembly are here too.
        """
        name = symbol.removeprefix("__nv_")
        name = name if name in _FUNCTIONS else re.sub("[fd]$", "", name)
        if name not in _FUNCTIONS:
            raise NotCompiledError(f"the interpreter has no {symbol}")
        # In float64 the result is right to the last bit, and no overflow on the way is ours.
        widens = name != "nextafter"
        wide = (
            each.astype(float if widens and each.dtype.kind == "f" else each.dtype) for each in arrays
        )
        with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
            return _FUNCTIONS[name](*map(torch.from_numpy, wide)).numpy()

    # NumPy lacks these, so the interpreter holds their bits, and would compute with those.
    _AS_BITS = {
        "bf16": torch.bfloat16,
        "fp8e5": torch.float8_e5m2,
        "fp8e4nv": torch.float8_e4m3fn,
    }

    class DeviceAssertError(RuntimeError):
        pass

    def _numbers(handle: Any) -> np.ndarray:
        if (dtype := _AS_BITS.get(handle.dtype.scalar.name)) is None:
            return handle.data
        return torch.from_numpy(handle.data.copy()).view(dtype).float().numpy()

    def _handle(numbers: np.ndarray, kind: Any) -> Any:
        kind = kind.scalar
        if (dtype := _AS_BITS.get(kind.name)) is None:
            return TensorHandle(numbers.astype(_get_np_dtype(kind), copy=False), kind)
        if dtype.itemsize == 1:  # a GPU saturates
            numbers = np.clip(numbers, torch.finfo(dtype).min, torch.finfo(dtype).max)
        bits = torch.from_numpy(numbers.copy()).to(dtype).view(getattr(torch, _get_np_dtype(kind).name))
        return TensorHandle(bits.numpy(), kind)

    class Builder(InterpreterBuilder):
        """One serves all launches. `pause` lets other blocks run."""

        def __init__(self) -> None:
            super().__init__()
            self.options: Any = replace(self.options, debug=True, sanitize_overflow=False)
            self.memory, self.pause = Memory(), lambda: None
            for name in ("int8", "int16", "int32", "bf16"):  # the compiler wraps what does not fit
                setattr(self, f"get_{name}", partial(self._constant, tl.dtype(name)))

        def _constant(self, kind: Any, value: float) -> Any:
            return _handle(np.array([value]), kind)

        def cast_impl(self, source: Any, kind: Any, rounding: Any = None) -> Any:
            return _handle(_numbers(source), kind)

        create_fp_to_fp = cast_impl

        def binary_op(self, left: Any, right: Any, op: Callable[..., np.ndarray]) -> Any:
            if left.data.dtype == bool and op in (np.add, np.subtract):
                op = np.bitwise_xor  # an integer of one bit wraps
            result = op(_numbers(left), _numbers(right))
            return _handle(result, tl.int1 if result.dtype == bool else left.dtype)

        def create_minnumf(self, left: Any, right: Any) -> Any:
            return self.binary_op(left, right, np.fmin)

        def create_maxnumf(self, left: Any, right: Any) -> Any:
            return self.binary_op(left, right, np.fmax)

        def create_idiv(self, left: Any, right: Any) -> Any:
            return left if left.data.dtype == bool else super().create_idiv(left, right)

        def create_fma(self, *operands: Any) -> Any:
            return _handle(call_libdevice("fma", [*map(_numbers, operands)]), operands[2].dtype)

        def create_dot(self, a: Any, b: Any, total: Any, *precision: Any) -> Any:
            product = np.matmul(_numbers(a), _numbers(b), dtype=total.data.dtype)
            return _handle(product + total.data, total.dtype)

        def create_extern_elementwise(
            self, library: str, path: str, symbol: str, operands: list[Any], kind: Any, pure: bool
        ) -> Any:
            return _handle(call_libdevice(symbol, [*map(_numbers, operands)]), kind)

        def create_inline_asm(
            self, text: str, constraints: str, operands: list[Any], kinds: list[Any], *rest: Any
        ) -> Any:
            result = call_libdevice(text.partition(".")[0], [*map(_numbers, operands)])
            return SimpleNamespace(get_result=lambda at: _handle(result, kinds[at]))

        def create_assert(self, condition: Any, message: str) -> None:
            if not condition:
                raise DeviceAssertError(f"device-side assert triggered: {message}")

        def _real(self, pointers: Any, mask: Any, doing: str) -> Any:
            size = _get_np_dtype(pointers.get_element_ty()).itemsize
            return TensorHandle(self.memory.real(pointers.data, mask.data, size, doing), pointers.dtype)

        def create_masked_load(self, pointers: Any, mask: Any, *rest: Any) -> Any:
            return super().create_masked_load(self._real(pointers, mask, "load"), mask, *rest)

        def create_masked_store(self, pointers: Any, value: Any, mask: Any, *rest: Any) -> None:
            super().create_masked_store(self._real(pointers, mask, "store"), value, mask, *rest)

        def create_atomic_rmw(self, op: Any, pointers: Any, value: Any, mask: Any, *rest: Any) -> Any:
            self.pause()
            real = self._real(pointers, mask, "store")
            # It reads these as plain memory, even if they were broadcast.
            real, value, mask = (
                replace(h, data=np.ascontiguousarray(h.data)) for h in (real, value, mask)
            )
            if op.name != "FADD" or value.dtype.primitive_bitwidth > 16:
                return super().create_atomic_rmw(op, real, value, mask, *rest)
            for at in np.argwhere(mask.data):  # it has no such addition of half types
                one = tuple(slice(each, each + 1) for each in at)
                where, on = (
                    replace(pointers, data=pointers.data[one]),
                    replace(mask, data=mask.data[one]),
                )
                old = self.create_masked_load(where, on, None, None, None, False)
                new = self.create_fadd(old, replace(value, data=value.data[one]))
                self.create_masked_store(where, new, on, None, None)
            return value  # Inductor never reads the old value

    BUILDER = Builder()
    SEMANTIC = interpreter.TritonSemantic(BUILDER)

    class _Transformer(interpreter.ASTTransformer):
        """On tensors, the compiler's `not`, `and` and `or` go element by element."""

        def visit_Assign(self, node: ast.Assign) -> ast.AST:
            return super().visit_Assign(self.generic_visit(node))

        def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
            self.generic_visit(node)
            is_not = isinstance(node.op, ast.Not)
            return ast.Call(ast.Name("_not", ast.Load()), [node.operand], []) if is_not else node

        def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
            self.generic_visit(node)
            nothing = ast.arguments([], [], None, [], [], None, [])
            later = [ast.Lambda(nothing, each) for each in node.values]
            is_and = ast.Constant(isinstance(node.op, ast.And))
            return ast.Call(ast.Name("_and_or", ast.Load()), [is_and, *later], [])

    def _not(value: Any) -> Any:
        return SEMANTIC.not_(value) if isinstance(value, tl.tensor) else not value

    def _and_or(is_and: bool, *operands: Callable[[], Any]) -> Any:
        tensors = []
        for operand in operands:
            if isinstance(value := operand(), tl.tensor):
                tensors.append(value)
            elif bool(value) != is_and:
                return value
        return reduce(SEMANTIC.logical_and if is_and else SEMANTIC.logical_or, tensors or [value])

    def _range(*bounds: Any, **hints: Any) -> Iterator[Any]:
        """A loop's counter is a tensor, as wide as its bounds."""
        kind = reduce(SEMANTIC.integer_promote_impl, (SEMANTIC.to_tensor(b).dtype for b in bounds))
        return (SEMANTIC.scalar_constant(each, kind) for each in range(*bounds))

    @cache
    def _as_python(function: Callable[..., Any], source: str) -> Callable[..., Any]:
        tree = ast.fix_missing_locations(_Transformer().visit(ast.parse(source)))
        ast.increment_lineno(tree, function.__code__.co_firstlineno)
        ours = {"interpreter_semantic": SEMANTIC, "range": _range, "_not": _not, "_and_or": _and_or}
        names = {**function.__globals__, **ours}
        exec(compile(tree, function.__code__.co_filename, "exec"), names)
        return names[function.__name__]

    def _arrays(inputs: Any, axis: int | None) -> list[np.ndarray]:
        """With that axis first."""
        data = [each.handle.data for each in inputs]
        return [each.ravel() if axis is None else np.moveaxis(each, axis, 0) for each in data]

    def _tensor(array: np.ndarray, like: Any) -> Any:
        kind = tl.block_type(like.dtype, list(array.shape)) if array.shape else like.dtype
        return tl.tensor(interpreter.TensorHandle(np.atleast_1d(array), like.dtype), kind)

    def _combined(combine: Any, like: Any, *halves: list[np.ndarray]) -> list[np.ndarray]:
        """The interpreter calls `combine` for each element, which is too slow. This takes blocks."""
        pairs = [pair for half in halves for pair in zip(half, like, strict=True)]
        shape = pairs[0][0].shape
        padding = (0, triton.next_power_of_2(size := pairs[0][0].size) - size)
        result = combine(
            *(_tensor(np.concatenate([a.ravel(), np.zeros(padding[1], a.dtype)]), t) for a, t in pairs)
        )
        results = [result] if isinstance(result, tl.tensor) else result
        return [each.handle.data[:size].reshape(shape) for each in results]

    def _reduce(input: Any, axis: int | None, combine_fn: Any, keep_dims: bool = False) -> Any:
        if isinstance(input, tl.tensor):
            return _reduce((input,), axis, combine_fn, keep_dims)[0]
        arrays = _arrays(input, axis)
        while len(arrays[0]) > 1:
            arrays = _combined(combine_fn, input, *([a[at::2] for a in arrays] for at in (0, 1)))
        dims = range(len(input[0].shape)) if axis is None else [axis]
        arrays = [np.expand_dims(each[0], tuple(dims) if keep_dims else ()) for each in arrays]
        return tuple(map(_tensor, arrays, input))

    def _scan(input: Any, axis: int, combine_fn: Any, reverse: bool = False) -> Any:
        if isinstance(input, tl.tensor):
            return _scan((input,), axis, combine_fn, reverse)[0]
        way, step = -1 if reverse else 1, 1
        arrays = [each[::way] for each in _arrays(input, axis)]
        while step < len(arrays[0]):
            rest = _combined(combine_fn, input, [a[:-step] for a in arrays], [a[step:] for a in arrays])
            arrays = [np.concatenate([a[:step], b]) for a, b in zip(arrays, rest, strict=True)]
            step *= 2
        return tuple(map(_tensor, (np.moveaxis(each[::way], 0, axis) for each in arrays), input))

    @cache
    def _patches() -> list[tuple[Any, str, Any]]:
        """The interpreter would look for its own anew at each call of a function."""
        found: list[tuple[Any, str, Any]] = []
        for module in (triton_helpers.minimum, tl.standard.sum):  # they see `tl` and `tl.core`
            scope = interpreter._patch_lang(module.fn)
            found += [(owner, name, vars(owner)[name]) for owner, name, _ in scope._changes]
            scope.restore()
        for owner in (tl, tl.core):
            ours = {"reduce": _reduce, "associative_scan": _scan, "range": _range}
            found += [(owner, *each) for each in ours.items()]
        for name, function in vars(cuda_libdevice).items():
            if tl.core.is_builtin(function):
                found.append((libdevice, name, partial(function, _semantic=SEMANTIC)))
        return [
            *found,
            (interpreter, "interpreter_semantic", SEMANTIC),
            (triton.JITFunction, "__call__", lambda it, *a, **k: _as_python(it.fn, it.src)(*a, **k)),
            (triton_helpers, "constexpr_next_power_of_2", triton.next_power_of_2),
            (triton_helpers, "if_mask", lambda mask, value: None if mask is None else value),
        ]

    @contextmanager
    def interpreted() -> Iterator[None]:
        """Inside, calling a kernel runs one block. Outside, the same process can compile it."""
        scope = interpreter._LangPatchScope()
        for each in _patches():
            scope.set_attr(*each)
        try:
            yield
        finally:
            scope.restore()

    _MOST_ROUNDS = 50  # for each block, in which all blocks only wait

    class DeadlockError(RuntimeError):
        pass

    def run_grid(block: Callable[[], object], grid: tuple[int, ...], order: str, waits: bool) -> None:
        """`waits` says that blocks wait for each other."""
        places = [each[::-1] for each in itertools.product(*map(range, grid[::-1]))]
        if order == "shuffled":
            random.Random(0).shuffle(places)
        elif order == "reversed":
            places.reverse()

        def run(place: tuple[int, ...]) -> None:
            BUILDER.grid_idx = place
            with np.errstate(all="ignore"):
                block()

        BUILDER.grid_dim, BUILDER.pause = grid, lambda: None
        with interpreted():
            if waits and places:
                _in_turns(run, places)
            else:
                for place in places:
                    run(place)

    def _in_turns(run: Callable[[tuple[int, ...]], None], places: list[tuple[int, ...]]) -> None:
        """A thread for each block. One runs at a time, until its next atomic operation."""
        turns = deque(threading.Semaphore(0) for _ in places)
        errors: list[BaseException] = []
        pauses = itertools.count()

        def pause() -> None:
            place, turn = BUILDER.grid_idx, turns[0]
            turns.rotate(-1)
            turns[0].release()
            turn.acquire()
            BUILDER.grid_idx = place
            if errors or next(pauses) > _MOST_ROUNDS * len(places) ** 2:
                raise DeadlockError("the blocks of a kernel wait for each other for ever")

        def take_turns(place: tuple[int, ...], turn: threading.Semaphore) -> None:
            turn.acquire()
            try:
                run(place)
            except BaseException as error:
                errors.append(error)
            turns.popleft()
            if turns:
                turns[0].release()

        BUILDER.pause = pause
        threads = [
            threading.Thread(target=take_turns, args=pair) for pair in zip(places, turns, strict=True)
        ]
        for thread in threads:
            thread.start()
        turns[0].release()
        for thread in threads:
            thread.join()
        if errors:
            raise errors[0]

    _STEPS = 8  # blocks times turns of their loop, beyond which interpreting is slow and shows no more
    AT_LINE = "in the kernel's line: "

    class RejectedKernelError(RuntimeError):
        pass

    @dataclass(frozen=True)
    class Launching:
        blocks: str
        order: str
        around: Callable[[], AbstractContextManager[object]]  # each launch

    def _with_blocks(tuner: Any, blocks: str) -> Any:
        """A configuration that Inductor's search for the fastest could come to."""
        config, search, hints = copy.deepcopy(tuner.configs[0]), tuner.coordesc_tuner, tuner.size_hints
        if not (hints and tuner._should_coordesc_tune):
            return config
        sizes = config.kwargs
        names = [name for name in search.tunable_fields if name in sizes and "BLOCK" in name]

        def steps() -> float:
            spans = {name: hints.get(name.partition("BLOCK")[0].lower(), 1) for name in names}
            return math.prod(max(1, span / sizes[name]) for name, span in spans.items())

        def move(name: str, factor: float) -> bool:
            old, new = sizes[name], int(sizes[name] * factor)
            sizes[name] = new
            is_legal = new in search.get_neighbour_values(name, old) and search.is_valid_config(config)
            if not is_legal or math.prod(sizes[each] for each in names) > max(
                4096, math.prod(tuner.configs[0].kwargs[each] for each in names)
            ):
                sizes[name] = old
            return sizes[name] == new

        def spread(factor: float, wanted: Callable[[], bool]) -> None:
            while [name for name in names[::-1] if wanted() and move(name, factor)]:
                pass

        if blocks == "small":
            spread(0.5, lambda: steps() < _STEPS)
        spread(2, lambda: blocks == "large" or steps() > (_STEPS if blocks == "small" else 4 * _STEPS))
        return config

    class Kernel:
        """In place of `tuner`, the object with which Inductor would launch the kernel."""

        def __init__(self, tuner: Any, launching: Launching) -> None:
            self.tuner, self.launching = tuner, launching
            self.config = _with_blocks(tuner, launching.blocks)
            self.meta = meta = tuner._create_compile_meta(self.config)
            source = ASTSource(tuner.fn, meta["signature"], meta["constants"], meta["configs"][0])
            options = tuner._create_compile_options(self.config, meta)
            try:
                with triton.knobs.compilation.scope():
                    triton.knobs.compilation.store_binary_only = True
                    triton.compile(source, GPUTarget("cuda", meta["cc"], 32), options)
            except Exception as error:
                raise RejectedKernelError(self._rejection(error)) from None

        def _rejection(self, error: BaseException) -> str:
            node, lines = getattr(error, "node", None), self.tuner.fn.src.splitlines()
            while error.__cause__:
                error = error.__cause__
            reason = getattr(error, "error_message", None) or f"{type(error).__name__}: {error}"
            reason = re.sub(r"""^(\w+)\((['"])(.*)\2\)$""", r"\1: \3", reason)
            line = f"{AT_LINE}{lines[node.lineno - 1].strip()}\n" if node else ""
            return f"Triton rejects a kernel: {reason}\n{line}\n{self.tuner.fn.src}"

        def _argument(self, name: str, value: Any) -> Any:
            kind = tl.str_to_ty(self.meta["signature"][name], None)
            if kind.is_ptr():
                value = BUILDER.memory.add(name, value)
            return tl.tensor(TensorHandle(np.array([value]).astype(_get_np_dtype(kind)), kind), kind)

        def run(self, *values: Any, stream: object = None) -> None:
            function = self.tuner.fn
            values, grid = self.tuner._interpret_args_grid(values, self.config)
            names = [each.name for each in function.params if not each.is_constexpr]
            given, BUILDER.memory = dict(self.meta["constants"]), Memory()
            for name, value in zip(names, values, strict=True):
                if name not in given:
                    given[name] = self._argument(name, value)
            given = {name: given[name] for name in function.arg_names}
            waits = "x_grid_barrier" in function.src or "lookback" in function.src
            with (
                self.launching.around(),
                torch._C._DisableTorchDispatch(),
                torch._C.DisableTorchFunction(),
            ):
                try:
                    run_grid(lambda: function(**given), grid, self.launching.order, waits)
                except (IllegalAccessError, DeviceAssertError, DeadlockError) as error:
                    file = function.fn.__code__.co_filename
                    line = next(
                        n
                        for f, n in traceback.walk_tb(error.__traceback__)
                        if f.f_code.co_filename == file
                    )
                    text = f"{AT_LINE}{linecache.getline(file, line).strip()}"
                    raise type(error)(f"{error}\n{text}\n\n{function.src}") from None
                except Exception as error:  # the compiler has taken this kernel
                    raise NotCompiledError(f"a limit of Triton's interpreter: {error!r}") from error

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

    entered = stand_in_for_a_gpu.entered = without_a_gpu(blocks, order)
    entered.__enter__()
    # The end of the stand-in.


if __name__ == "__main__":
    # target: inductor,codegen=triton,kernels=cooperative+tiled_reductions
    if torch.cuda.is_available():
        torch.set_default_device("cuda")
    else:
        stand_in_for_a_gpu(blocks="tuned", order="forward")
    import torch._inductor.config

    torch.set_grad_enabled(False)
    model = Model().eval()
    torch._inductor.config.triton.cooperative_reductions = True
    torch._inductor.config.triton.force_cooperative_reductions = True
    torch._inductor.config.triton.prefer_nd_tiling = True
    torch._inductor.config.triton.tile_reductions = True
    compiled = torch.compile(model)
    compiled(*get_inputs())
