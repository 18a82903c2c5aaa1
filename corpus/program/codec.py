"""The stored form of a program: a safetensors file with the calls as JSON in its metadata."""

from __future__ import annotations

import base64
import json
import struct
from dataclasses import astuple
from typing import Any

import safetensors.torch
import torch

from corpus.errors import InputError, summary
from corpus.program import Arg, Block, Call, CallerStep, Input, Program, Ref
from corpus.program.dtypes import DTYPES
from corpus.tensors import dense, dtype_name, is_plain, span

# Version 2 added rare tensors, 3 blocks and acts, and 4 Python as text. A program gets the lowest
# that holds it.
VERSION = 4
_KEY = "opsift.program"
_CONSTANTS = (torch.dtype, torch.layout, torch.memory_format)


def dumps(program: Program) -> bytes:
    tensors: dict[str, torch.Tensor] = {}
    seen: set[int] = set()
    for each in program.inputs:
        for binding, value in enumerate(each.values):
            memory = span(dense(value).resolve_conj())
            memory = memory if dtype_name(value.dtype) in DTYPES else memory.view(torch.uint8)
            address = memory.untyped_storage().data_ptr()
            # safetensors refuses tensors that share memory.
            tensors[f"{each.name}.{binding}"] = memory.clone() if address in seen else memory
            seen.add(address)
    described = describe(program)
    version = 2 if any("kind" in each for each in described["inputs"]) else 1
    version = version if program.is_flat else 4 if program.is_python else 3
    text = json.dumps({"version": version, **described})
    return safetensors.torch.save(tensors, {_KEY: text})


def describe(program: Program) -> dict[str, Any]:
    """Everything about a program but its tensors' contents, as JSON data."""
    return {
        "inputs": [
            {
                "name": each.name,
                "role": each.role,
                "dynamic": each.dynamic,
                "layouts": [[value.shape, value.stride()] for value in map(dense, each.values)],
                **({} if _is_native(each.value()) else {"kind": _kind(each.value())}),
                **({"symbols": each.symbols} if each.symbols else {}),
                **({"origin": each.origin} if each.origin else {}),
            }
            for each in program.inputs
        ],
        "calls": [
            {
                "name": call.name,
                "op": call.op,
                "args": _encode(call.args),
                "kwargs": {key: _encode(arg) for key, arg in call.kwargs.items()},
                "autocast": _encode(call.autocast),
                **({"blocks": [*map(astuple, call.blocks)]} if call.blocks else {}),
                **({"origin": call.origin} if call.origin else {}),
            }
            for call in program.calls
        ],
        "outputs": _encode(program.outputs),
        **({"acts": [*map(astuple, program.acts)]} if program.acts else {}),
    }


def _is_native(value: torch.Tensor) -> bool:
    """Whether every safetensors holds it. Any other tensor is stored as its bytes."""
    return is_plain(value) and dtype_name(value.dtype) in DTYPES


def _kind(value: torch.Tensor) -> Any:
    if value.is_nested or value.is_quantized:
        raise InputError("a nested or quantised tensor cannot be an input of a stored program")
    return _encode((value.dtype, value.layout, value.device))


def _restored(memory: torch.Tensor, layout: list[Any], kind: Any) -> torch.Tensor:
    if kind is None:
        return memory.as_strided(*layout)
    dtype, sparsity, device = _decode(kind)
    value = memory.view(dtype).as_strided(*layout).to(device)
    return value if sparsity == torch.strided else value.to_sparse(layout=sparsity)


def loads(data: bytes) -> Program:
    try:
        (length,) = struct.unpack_from("<Q", data)
        stored = json.loads(json.loads(data[8 : 8 + length])["__metadata__"][_KEY])
        if stored["version"] > VERSION:
            raise InputError(
                f"this program is stored in format {stored['version']}, and this opsift reads up "
                f"to {VERSION}: upgrade opsift"
            )
        return _build(stored, safetensors.torch.load(data))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"not a stored program, or a damaged one ({summary(error)})") from error


def _build(stored: dict[str, Any], tensors: dict[str, torch.Tensor]) -> Program:
    inputs = tuple(
        Input(
            each["name"],
            tuple(
                _restored(tensors[f"{each['name']}.{binding}"], layout, each.get("kind"))
                for binding, layout in enumerate(each["layouts"])
            ),
            tuple(each["dynamic"]),
            each["role"],
            tuple(each.get("symbols", ())),
            each.get("origin", ""),
        )
        for each in stored["inputs"]
    )
    calls = tuple(
        Call(
            call["name"],
            call["op"],
            _decode(call["args"]),
            {key: _decode(arg) for key, arg in call["kwargs"].items()},
            _decode(call["autocast"]),
            tuple(Block(*each) for each in call.get("blocks", ())),
            call.get("origin", ""),
        )
        for call in stored["calls"]
    )
    acts = tuple(CallerStep(*each) for each in stored.get("acts", ()))
    return Program(inputs, calls, _decode(stored["outputs"]), acts)


def _encode(arg: Arg) -> Any:
    if isinstance(arg, Ref):
        return {"ref": [arg.name, arg.item]}
    if isinstance(arg, tuple):
        return [_encode(each) for each in arg]
    if isinstance(arg, _CONSTANTS):
        return {"torch": str(arg).removeprefix("torch.")}
    if isinstance(arg, torch.device):
        return {"device": str(arg)}
    if isinstance(arg, bytes):
        return {"bytes": base64.b64encode(arg).decode()}
    if isinstance(arg, complex):
        return {"complex": [arg.real, arg.imag]}
    return arg


def _decode(data: Any) -> Arg:
    match data:
        case list():
            return tuple(_decode(each) for each in data)
        case {"ref": [name, item]}:
            return Ref(name, item)
        case {"torch": name} if isinstance(constant := getattr(torch, name), _CONSTANTS):
            return constant
        case {"device": name}:
            return torch.device(name)
        case {"complex": [real, imaginary]}:
            return complex(real, imaginary)
        case {"bytes": text}:
            return base64.b64decode(text)
        case dict():
            raise ValueError(f"unknown argument {data}")
    return data
