"""The graph of a stored program, read from its header without torch and without its tensors."""

from __future__ import annotations

import json
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpus.errors import InputError, summary
from corpus.program import SOURCE
from corpus.program.names import OUTPUTS, kept_names

NODE = "node"  # a call of an ONNX operator
_VERSION, _KEY = 4, "opsift.program"
_MOST_HEADER_BYTES = 100 << 20  # safetensors' own limit
_DTYPES = {"F": "float", "BF": "bfloat", "I": "int", "U": "uint", "C": "complex", "BOOL": "bool"}


@dataclass(frozen=True)
class Node:
    name: str
    kind: str  # "call", `NODE`, "output", or the role of an input
    label: str
    note: str = ""  # an input's type, or a call's arguments
    operands: tuple[str, ...] = ()


def read_outline(path: Path, arguments: Sequence[str] = ()) -> list[Node]:
    """Each node comes after its operands. `arguments` are the names that a script gave them."""
    try:
        with path.open("rb") as file:
            (length,) = struct.unpack("<Q", file.read(8))
            header = json.loads(file.read(min(length, _MOST_HEADER_BYTES)))
        stored = json.loads(header["__metadata__"][_KEY])
        if stored["version"] > _VERSION:
            raise InputError(f"{path} is stored in format {stored['version']}: upgrade opsift")
        inputs, calls = stored["inputs"], stored["calls"]
        if any(each["op"] == SOURCE for each in calls):
            return []  # a Python program is no graph
        names = {each["name"]: each["role"] for each in inputs}
        given = [name for name, role in names.items() if role == "input"]
        names |= zip(given, arguments if len(arguments) == len(given) else given, strict=True)
        names |= {each["name"]: _label(each).partition(".")[0] for each in calls}
        if any(map(_is_a_node, calls)):
            names = _value_names(inputs, calls)
        return [
            *(_input(each, header[f"{each['name']}.0"]["dtype"], names) for each in inputs),
            *(_call(each, names) for each in calls),
            *(
                Node(f"output {at}", "output", f"output {at}", "", tuple(_names(each)))
                for at, each in enumerate(stored["outputs"])
            ),
        ]
    except (OSError, ValueError, LookupError, TypeError, struct.error) as error:
        raise InputError(f"{path} is not a stored program ({summary(error)})") from error


def _is_a_node(call: dict[str, Any]) -> bool:
    return str(call["op"]).startswith("onnx.")


def _results(call: dict[str, Any]) -> list[str]:
    asked = call["kwargs"].get(OUTPUTS)
    return (
        [f"{call['name']}[{at}]" for at, on in enumerate(asked) if on] if asked else [call["name"]]
    )


def _value_names(inputs: list[dict[str, Any]], calls: list[dict[str, Any]]) -> dict[str, str]:
    """As the model of an ONNX repro has them."""
    given = [each["name"] for each in inputs if each["role"] == "input"]
    weights = {each["name"]: each.get("origin", "") for each in inputs if each["role"] != "input"}
    computed = [name for call in calls for name in _results(call)]
    return {
        **{name: f"x{at}" for at, name in enumerate(given)},
        **dict(zip(weights, kept_names(weights.values(), "c"), strict=True)),
        **{name: f"v{at}" for at, name in enumerate(computed)},
    }


def _input(stored: dict[str, Any], code: str, names: Mapping[str, str]) -> Node:
    kind = code.rstrip("0123456789")
    dtype = _DTYPES.get(kind, kind.lower()) + code[len(kind) :]
    dtype = stored["kind"][0]["torch"] if "kind" in stored else dtype
    shape = stored["layouts"][0][0]
    sizes = (f"{size}?" if at in stored["dynamic"] else str(size) for at, size in enumerate(shape))
    name = stored["name"]
    return Node(name, stored["role"], names[name], f"{dtype}[{', '.join(sizes)}]")


def _label(call: dict[str, Any]) -> str:
    if _is_a_node(call):
        return str(call["op"]).split(".")[1]
    return str(call["op"]).removeprefix("aten.").removesuffix(".default")


def _call(stored: dict[str, Any], names: Mapping[str, str]) -> Node:
    words = [
        *(_spell(arg, names) for arg in stored["args"]),
        *(f"{k}={_spell(arg, names)}" for k, arg in stored["kwargs"].items() if k != OUTPUTS),
        *([f"autocast {_spell(stored['autocast'], names)}"] if stored["autocast"] else []),
        *(f"in {kind}" for kind, _ in stored.get("blocks", ())),
    ]
    operands = dict.fromkeys(_names([stored["args"], list(stored["kwargs"].values())]))
    if _is_a_node(stored):
        label = f"{', '.join(names[each] for each in _results(stored))} = {_label(stored)}"
        return Node(stored["name"], NODE, label, ", ".join(words), tuple(operands))
    return Node(stored["name"], "call", _label(stored), ", ".join(words), tuple(operands))


def _names(arg: Any) -> Iterator[str]:
    if isinstance(arg, list):
        for each in arg:
            yield from _names(each)
    elif isinstance(arg, dict) and "ref" in arg:
        yield arg["ref"][0]


def _spell(arg: Any, names: Mapping[str, str]) -> str:
    match arg:
        case list():
            return f"[{', '.join(_spell(each, names) for each in arg)}]"
        case {"ref": [name, item]}:
            if item is None:
                return names[name]
            return names.get(f"{name}[{item}]") or f"{names[name]}[{item}]"
        case {"complex": [real, imaginary]}:
            return str(complex(real, imaginary))
        case {"bytes": _}:
            return "..."
        case {"torch": name} | {"device": name}:
            return str(name)
    return repr(arg)
