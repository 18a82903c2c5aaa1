"""Takes out of a text what names this machine or its user, or would let a reader act as them."""

from __future__ import annotations

import ast
import getpass
import io
import os
import re
import socket
import tokenize
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from corpus.quoting import docstring, string
from corpus.secrets import redact
from fuzz.findings.details import Blame
from fuzz.host.paths import without_folders
from fuzz.reports.source_lines import without_source
from fuzz.reports.terminal import plain

_RPC_HOST = re.compile(r"(?<=\brpc=)[^\s,]+(?=:\d)")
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
        self._names = [(_name_pattern(name), stand_in) for name, stand_in in _names()]

    def text(self, text: object) -> str:
        """For what a program or a compiler wrote. Control characters come out spelled."""
        clean = without_folders(without_source(_secrets(str(text))))
        for pattern, stand_in in self._names:
            clean = pattern.sub(stand_in, clean)
        return plain(clean)

    def blame(self, blame: Blame) -> Blame:
        """Native code names its file from wherever it was built. Python's starts at its package."""
        is_native = blame.line and not blame.file.endswith(".py")
        return replace(blame, file=Path(blame.file).name) if is_native else blame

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
                clean = _paths_and_secrets(text)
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
        # In quotes, a path is known to end where the string does.
        clean = self.text(text) if token.start == (1, 0) else _paths_and_secrets(f"`{text}`")[1:-1]
        if clean == value:
            return token.string
        return docstring(clean) if token.string[:3] == '"""' else string(clean)


def _paths_and_secrets(text: str) -> str:
    """For a script, which still needs the last name of each path, such as that of a command."""
    return without_folders(_secrets(text), keep=bool)


def _secrets(text: str) -> str:
    return _RPC_HOST.sub("HOST", redact(text))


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
