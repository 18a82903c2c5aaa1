"""Runs LLVM: optimises a module, and links its machine code into this process."""

import ctypes
import ctypes.util
import itertools
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache

import llvmlite.binding as llvm

from compiler.codegen import support
from compiler.errors import InternalError
from compiler.machine import Machine, host

# A target machine must not compile two modules at once.
_LOCK = threading.RLock()
_LIBRARY_NUMBERS = itertools.count()
# A linker keeps 9 KB of each unloaded library, and searches them all on every link. So linkers
# are replaced. Its libraries own it, and it goes with the last of them.
_LIBRARIES_PER_LINKER = 256


@cache
def _target_machine(machine: Machine, opt_level: int) -> llvm.TargetMachine:
    target = llvm.Target.from_triple(machine.triple or llvm.get_process_triple())
    if machine.triple:
        return target.create_target_machine(
            machine.cpu, machine.features, opt_level, "pic", "small"
        )
    return target.create_target_machine(machine.cpu, machine.features, opt_level, jit=True)


@lru_cache(maxsize=1)
def _linker(generation: int) -> llvm.LLJIT:
    host()
    if libm := ctypes.util.find_library("m") if not hasattr(ctypes.CDLL(None), "erf") else None:
        ctypes.CDLL(libm, ctypes.RTLD_GLOBAL)
    return llvm.create_lljit_compiler(suppress_errors=True)


@contextmanager
def _optimized(text: str, machine: Machine, opt_level: int) -> Iterator[llvm.ModuleRef]:
    target = _target_machine(machine, opt_level)
    # A context never frees its types and constants, so each module gets its own.
    with _LOCK, llvm.create_context() as context:
        try:
            module = llvm.parse_assembly(text, context)
        except RuntimeError as error:
            raise InternalError(f"LLVM rejects the generated code: {error}") from None
        with module:
            module.triple, module.data_layout = target.triple, str(target.target_data)
            module.verify()
            if opt_level:
                # Kernels arrive vectorised and tiled. LLVM's own attempts only cost time.
                tuning = llvm.create_pipeline_tuning_options(speed_level=opt_level)
                tuning.loop_vectorization = tuning.slp_vectorization = False
                tuning.loop_unrolling = tuning.loop_interleaving = False
                builder = llvm.create_pass_builder(target, tuning)
                manager = builder.getModulePassManager()
                manager.run(module, builder)
                # llvmlite's own close() picks the wrong base class here, and leaks 90 KB.
                llvm.NewPassManager._dispose(manager)
                manager.detach()
            yield module


def optimized_text(text: str, machine: Machine, opt_level: int) -> str:
    with _optimized(text, machine, opt_level) as module:
        return str(module)


def assembly(text: str, machine: Machine, opt_level: int) -> str:
    with _optimized(text, machine, opt_level) as module:
        return str(_target_machine(machine, opt_level).emit_assembly(module))


def load(
    text: str,
    names: Sequence[str],
    machine: Machine,
    opt_level: int,
    imports: Mapping[str, int] | None = None,
) -> llvm.ResourceTracker:
    """Maps each name to its address. The code is unloaded when the result is dropped."""
    with _optimized(text, machine, opt_level) as module:
        code = _target_machine(machine, opt_level).emit_object(module)
    library = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    if text is not support.SOURCE and "@opsift_" in text:
        for name in support.CALLED_BY_KERNELS:
            library.import_symbol(name, support_library()[name])
    for name, address in (imports or {}).items():
        library.import_symbol(name, address)
    for name in names:
        library.export_symbol(name)
    try:
        with _LOCK:
            number = next(_LIBRARY_NUMBERS)
            return library.link(_linker(number // _LIBRARIES_PER_LINKER), f"library{number}")
    except RuntimeError as error:
        raise InternalError(f"the generated code needs a symbol that is missing: {error}") from None


@cache
def support_library() -> llvm.ResourceTracker:
    return load(support.SOURCE, support.EXPORTS, host(), 1)
