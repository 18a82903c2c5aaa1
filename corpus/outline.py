"""The graph of a stored program, read from its header without torch and without its tensors."""

from __future__ import annotations

import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpus.errors import InputError, summary

_VERSION, _KEY = 1, "opsift.program"
_MOST_HEADER_BYTES = 100 << 20  # safetensors' own limit
_DTYPES = {"F": "float", "BF": "bfloat", "I": "int", "U": "uint", "C": "complex", "BOOL": "bool"}


@dataclass(frozen=True)
class Node:
    name: str
    kind: str  # "call", "output", or the role of an input
    label: str
    note: str = ""  # an input's type, or a call's arguments
    operands: tuple[str, ...] = ()


def read_outline(path: Path) -> list[Node]:
    """Each node comes after its operands."""
    try:
        with path.open("rb") as file:
            (length,) = struct.unpack("<Q", file.read(8))
            header = json.loads(file.read(min(length, _MOST_HEADER_BYTES)))
        stored = json.loads(header["__metadata__"][_KEY])
        if stored["version"] > _VERSION:
            raise InputError(f"{path} is stored in format {stored['version']}: upgrade opsift")
        return [
            *(_input(each, header[f"{each['name']}.0"]["dtype"]) for each in stored["inputs"]),
            *map(_call, stored["calls"]),
            *(
                Node(f"output {at}", "output", f"output {at}", "", tuple(_names(each)))
                for at, each in enumerate(stored["outputs"])
            ),
        ]
    except (OSError, ValueError, LookupError, TypeError, struct.error) as error:
        raise InputError(f"{path} is not a stored program ({summary(error)})") from error


def _input(stored: dict[str, Any], code: str) -> Node:
    kind = code.rstrip("0123456789")
    dtype = _DTYPES.get(kind, kind.lower()) + code[len(kind) :]
    shape = stored["layouts"][0][0]
    sizes = (f"{size}?" if at in stored["dynamic"] else str(size) for at, size in enumerate(shape))
    return Node(stored["name"], stored["role"], stored["name"], f"{dtype}[{', '.join(sizes)}]")


def _call(stored: dict[str, Any]) -> Node:
    words = [
        *map(_spell, stored["args"]),
        *(f"{key}={_spell(arg)}" for key, arg in stored["kwargs"].items()),
        *([f"autocast {_spell(stored['autocast'])}"] if stored["autocast"] else []),
    ]
    operands = dict.fromkeys(_names([stored["args"], list(stored["kwargs"].values())]))
    label = stored["op"].removeprefix("aten.").removesuffix(".default")
    return Node(stored["name"], "call", label, ", ".join(words), tuple(operands))


def _names(arg: Any) -> Iterator[str]:
    if isinstance(arg, list):
        for each in arg:
            yield from _names(each)
    elif isinstance(arg, dict) and "ref" in arg:
        yield arg["ref"][0]


def _spell(arg: Any) -> str:
    match arg:
        case list():
            return f"[{', '.join(map(_spell, arg))}]"
        case {"ref": [name, item]}:
            return str(name) if item is None else f"{name}[{item}]"
        case {"complex": [real, imaginary]}:
            return str(complex(real, imaginary))
        case {"torch": name} | {"device": name}:
            return str(name)
    return repr(arg)
