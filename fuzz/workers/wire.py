"""The worker protocol: a JSON object, then any number of binary blobs of any size."""

from __future__ import annotations

import json
import struct
from dataclasses import dataclass, field
from typing import IO, Any

READY = b"opsift-worker-1\n"  # what comes before it, such as a login banner, is skipped
_CHUNK = 1 << 24
_LENGTH = struct.Struct("<Q")


@dataclass(frozen=True)
class Message:
    """To a worker, `kind` names a task. From one, it is "progress", "result" or "error"."""

    kind: str
    data: dict[str, Any] = field(default_factory=dict)
    blobs: tuple[bytes, ...] = ()


def send(stream: IO[bytes], message: Message) -> None:
    header = json.dumps([message.kind, message.data, [len(blob) for blob in message.blobs]])
    stream.write(_LENGTH.pack(len(header)) + header.encode())
    for blob in message.blobs:
        for start in range(0, len(blob), _CHUNK):
            stream.write(memoryview(blob)[start : start + _CHUNK])
    stream.flush()


def receive(stream: IO[bytes]) -> Message:
    (length,) = _LENGTH.unpack(_read(stream, _LENGTH.size))
    kind, data, sizes = json.loads(_read(stream, length))
    return Message(kind, data, tuple(_read(stream, size) for size in sizes))


def _read(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)  # a buffered stream gathers the chunks itself
    if len(data) < size:
        raise EOFError("the other side closed the connection")
    return data
