"""Dataclasses to and from JSON data. A class with `parse` is written as its text."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any, TypeVar

from cattrs import Converter

T = TypeVar("T")
_blobs: ContextVar[list[bytes]] = ContextVar("blobs")
_converter = Converter(unstruct_collection_overrides={tuple: list})


def _set_aside(data: bytes) -> int:
    _blobs.get().append(data)
    return len(_blobs.get()) - 1


_converter.register_unstructure_hook(bytes, _set_aside)
_converter.register_structure_hook(bytes, lambda at, _: _blobs.get()[at])
_converter.register_unstructure_hook_func(lambda kind: hasattr(kind, "parse"), str)
_converter.register_structure_hook_func(
    lambda kind: hasattr(kind, "parse"), lambda t, k: k.parse(t)
)


def to_data(record: object, blobs: list[bytes] | None = None) -> Any:
    """Bytes, which may be gigabytes, are appended to `blobs` and not copied."""
    token = _blobs.set([] if blobs is None else blobs)
    try:
        return _converter.unstructure(record)
    finally:
        _blobs.reset(token)


def from_data(data: Any, kind: type[T], blobs: list[bytes] | None = None) -> T:
    token = _blobs.set(blobs or [])
    try:
        return _converter.structure(data, kind)
    finally:
        _blobs.reset(token)
