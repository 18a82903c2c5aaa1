"""The worker protocol: a dataclass as JSON, then the bytes that it holds, of any size."""

from __future__ import annotations

import json
import struct
import sys
from dataclasses import dataclass
from typing import IO, Any, Generic, TypeVar

from fuzz.host.records import from_data, to_data
from fuzz.workers.sandbox import Limits

Result = TypeVar("Result")
READY = b"opsift-worker-2\n"  # what comes before it, such as a login banner, is skipped
_CHUNK = 1 << 24
_LENGTH = struct.Struct("<Q")


class Request(Generic[Result]):
    """A message to a worker. It may answer with any `Progress`, and then does with a `Result`."""

    limits: Limits


@dataclass(frozen=True)
class Progress:
    """With no fields, it only says that the worker is alive."""


@dataclass(frozen=True)
class Error:
    """In place of a result: bad input, or else the traceback of a fault of our own."""

    text: str
    is_input: bool


def send(stream: IO[bytes], message: object) -> None:
    blobs: list[bytes] = []
    kind, data = type(message), to_data(message, blobs)
    header = json.dumps([kind.__module__, kind.__name__, data, [len(blob) for blob in blobs]])
    stream.write(_LENGTH.pack(len(header)) + header.encode())
    for blob in blobs:
        for start in range(0, len(blob), _CHUNK):
            stream.write(memoryview(blob)[start : start + _CHUNK])
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    (length,) = _LENGTH.unpack(_read(stream, _LENGTH.size))
    module, name, data, sizes = json.loads(_read(stream, length))
    kind = getattr(sys.modules.get(module), name, None)
    if not (module.startswith("fuzz.") and isinstance(kind, type)):
        raise ValueError(f"no message is called {name}")
    return from_data(data, kind, [_read(stream, size) for size in sizes])


def _read(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)  # a buffered stream gathers the chunks itself
    if len(data) < size:
        raise EOFError("the other side closed the connection")
    return data
