"""Takes out of a text what names this machine or its user, or would let a reader act as them."""

from __future__ import annotations

import ast
import getpass
import io
import os
import re
import socket
import sys
import tempfile
import tokenize
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from corpus.quoting import docstring, string
from corpus.secrets import redact
from fuzz.reports.terminal import plain

_RPC_HOST = re.compile(r"(?<=\brpc=)[^\s,]+(?=:\d)")
_START, _PART = r"(?<![\w.~-])", r"[^\s/\\\"'`:,;()<>\[\]]+"
_HOMES = (rf"(?:/var|/usr)?/(?:home|Users)/{_PART}", r"/root")
_LIBRARY = re.compile(
    rf"{_START}~?(?:/{_PART})*?/(?:lib(?:64)?/python[\d.]+/(?:(?:site|dist)-packages/)?"
    r"|(?:site|dist)-packages/)"
)
# A user or host with such a name is only recognised by its place, as in a path or `user@host`.
# Replacing each `vm` or `model` would garble the evidence and hide nothing.
_SHORTEST_NAME = 3
_VOCABULARY = re.compile(
    "aten|build|cpu|data|default|eager|export|fuzz|inductor|input|linux|llvm|main|max|min|model"
    "|node|onnx|onnxruntime|opsift|output|python|pytorch|run|sum|tensor|torch|tvm|add|log|mul"
)


class Scrubber:
    """Reads the names of this process once, and removes them from many texts."""

    def __init__(self) -> None:
        self._own = [f"{folder}/" for folder in _ours() if folder.strip("/")]
        homes = [*_literally(os.path.expanduser("~")), *_HOMES]
        self._home = re.compile(rf"{_START}(?:{'|'.join(homes)})(?![\w-])")
        folders = ["~", "/tmp", *_literally(tempfile.gettempdir())]
        with suppress(OSError):
            folders += _literally(os.getcwd())
        self._private = re.compile(rf"{_START}(?:{'|'.join(folders)})(?:/{_PART})*/(?={_PART})")
        self._names = [(_name_pattern(name), stand_in) for name, stand_in in _names()]

    def text(self, text: object) -> str:
        """For what a program or a compiler wrote. Control characters come out spelled."""
        clean = self._paths_and_secrets(str(text))
        for pattern, stand_in in self._names:
            clean = pattern.sub(stand_in, clean)
        return plain(clean)

    def script(self, source: str, target: str) -> str:
        """Keeps it runnable: a user's own target is then looked for in the current folder.

        Each string is cleaned as a value and quoted again, so no edit can end it early.
        """
        file = Path(target.rpartition(":")[0]) if target.startswith("/") else None
        lines = io.StringIO(source).readlines()
        starts = [0, 0, *accumulate(map(len, lines))]
        try:
            tokens = list(tokenize.generate_tokens(iter(lines).__next__))
        except (tokenize.TokenError, SyntaxError):  # someone has edited it
            return self.text(source)
        for token in reversed(tokens):
            if token.type == tokenize.COMMENT:
                text = token.string.replace(str(file), file.name) if file else token.string
                clean = self._paths_and_secrets(text)
            elif token.type == tokenize.STRING and token.string[0] in "'\"":
                clean = self._literal(token, file)
            else:
                continue
            start, end = (starts[line] + column for line, column in (token.start, token.end))
            source = source[:start] + clean + source[end:]
        return plain(source)

    def _literal(self, token: tokenize.TokenInfo, file: Path | None) -> str:
        value = ast.literal_eval(token.string)
        if token.line.lstrip().startswith("sys.path."):
            return '"."'
        if re.search(r"\bconnect\($", token.line[: token.start[1]]):
            return token.string.replace(value, "HOST")
        text = value.replace(str(file), file.name) if file else value
        clean = self.text(text) if token.start == (1, 0) else self._paths_and_secrets(text)
        if clean == value:
            return token.string
        return docstring(clean) if token.string[:3] == '"""' else string(clean)

    def _paths_and_secrets(self, text: str) -> str:
        text = _RPC_HOST.sub("HOST", redact(text))
        for folder in self._own:
            text = text.replace(folder, "")
        return self._private.sub("", _LIBRARY.sub("", self._home.sub("~", text)))


def _ours() -> list[str]:
    """The folders of libraries and of opsift, longest first. What is under them is public."""
    libraries = [each for each in sys.path if each.endswith("-packages")]
    return sorted({*libraries, str(Path(__file__).parents[2])}, key=len, reverse=True)


def _literally(folder: str) -> list[str]:
    return [re.escape(folder.rstrip("/"))] if folder.startswith("/") and folder.strip("/") else []


def _names() -> list[tuple[str, str]]:
    users = {os.environ.get(name, "") for name in ("USER", "LOGNAME", "SUDO_USER")}
    with suppress(KeyError, OSError):  # a container's user may have no name
        users.add(getpass.getuser())
    hosts = {socket.gethostname(), os.environ.get("HOSTNAME", "")} - {"localhost"}
    hosts |= {host.partition(".")[0] for host in hosts}
    names = [*((host, "HOST") for host in hosts), *((user, "USER") for user in users)]
    return sorted((each for each in names if each[0]), key=lambda each: (-len(each[0]), each))


def _name_pattern(name: str) -> re.Pattern[str]:
    word = rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])"
    if len(name) < _SHORTEST_NAME or _VOCABULARY.fullmatch(name.lower()):
        marks = ("@", "user ", "user=", "host ", "host=", "hostname ", "torchinductor_")
        after = "|".join(f"(?<={re.escape(mark)})" for mark in marks)
        return re.compile(rf"(?:{after}){word}|{word}(?=@)|(?<=\[){word}(?=:\d)")
    return re.compile(rf"(?<!square )(?<!cube ){word}", re.IGNORECASE)
