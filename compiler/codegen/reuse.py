"""Gives each kernel its machine code, and spares LLVM the functions that it has compiled lately.

A fuzzer's programs share their small kernels, and a reducer's candidates share most of theirs.
"""

import threading
from collections import OrderedDict
from typing import NamedTuple

from compiler.codegen import jit
from compiler.codegen.module import Module
from compiler.machine import Machine

_MOST_KERNELS = 4096
_SHARED = "define void"  # as opposed to `define internal void`


class Code(NamedTuple):
    address: int
    library: object  # The address is valid for as long as this lives.


_LOCK = threading.Lock()
_kernels: OrderedDict[tuple[str, Machine, int], Code] = OrderedDict()
# There are only so many shapes of tile, and kernels call them by address, so these stay.
_routines: dict[tuple[str, Machine, int], Code] = {}


def machine_code(module: Module, machine: Machine, opt_level: int) -> list[Code]:
    keys = [(text, machine, opt_level) for text in module.kernels]
    with _LOCK:
        if new := [number for number, key in enumerate(keys) if key not in _kernels]:
            codes = _compile(module, new, machine, opt_level)
            _kernels.update(zip([keys[number] for number in new], codes, strict=True))
        found = [_kernels[key] for key in keys]
        for key in keys:
            _kernels.move_to_end(key)
        while len(_kernels) > _MOST_KERNELS:
            _kernels.popitem(last=False)
    return found


def _compile(module: Module, numbers: list[int], machine: Machine, opt_level: int) -> list[Code]:
    kernels = "\n".join(module.numbered(numbers))
    outside = [text for text in module.declarations.values() if text.startswith("declare")]
    parts, imports = [kernels, *outside], {}
    for name, text in module.declarations.items():
        if text.startswith("declare") or f"@{name}(" not in kernels:
            continue
        if text.startswith(_SHARED):
            if (key := (name, machine, opt_level)) not in _routines:
                library = jit.load("\n".join([text, *outside]), [name], machine, opt_level)
                _routines[key] = Code(library[name], library)
            imports[name] = _routines[key].address
            text = text.partition(" {\n")[0].replace("define", "declare", 1)
        parts.append(text)
    names = [f"kernel{number}" for number in numbers]
    library = jit.load("\n".join(parts), names, machine, opt_level, imports)
    return [Code(library[name], library) for name in names]
