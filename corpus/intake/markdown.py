"""Finds the script in the text of an issue."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass

from corpus.errors import InputError
from corpus.intake.pastes import parsed, unpasted

_FENCE = re.compile(
    r"^(?P<margin>[ \t>]*)(?P<fence>`{3,}|~{3,})[ \t]*(?P<language>[\w+-]*)[^\n`]*\n"
    r"(?P<code>.*?)(?:^[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)",
    re.MULTILINE | re.DOTALL,
)
_MOST_BLOCKS, _MOST_QUOTES = 200, 32
_PYTHON = ("python", "python3", "py", "py3", "pycon", "ipython")
_LOOKS_LIKE_CODE = re.compile(r"^(import|from|class|def) |\btorch\.", re.MULTILINE)


@dataclass(frozen=True)
class _Block:
    line: int  # how many lines of the text come before it
    code: str


def has_fence(text: str) -> bool:
    return _FENCE.search(text) is not None


def is_python(text: str) -> bool:
    return parsed(text) is not None


def scripts_in(text: str) -> list[list[str]]:
    """For each example in the text, what its script may be, the likeliest first.

    Blocks go together until one defines a name again. That starts another example, which may
    stand alone or build on those before. Code stays on its lines, so that errors point there.
    """
    examples: list[list[_Block]] = []
    broken, names = [], set[str]()
    for count, found in enumerate(_FENCE.finditer(text)):
        if count == _MOST_BLOCKS:
            raise InputError(f"it has over {_MOST_BLOCKS} code blocks, the limit. Cut it down")
        block = _Block(text.count("\n", 0, found.start("code")), _code(found))
        is_labelled = found["language"].lower() in _PYTHON
        if (tree := parsed(block.code)) is None:
            broken += [block] if is_labelled else []  # or a traceback, which people label so too
        elif _LOOKS_LIKE_CODE.search(block.code) or is_labelled:
            if not examples or names & defined_names(tree):
                examples.append([])
                names.clear()
            examples[-1].append(block)
            names |= defined_names(tree)
    scripts, before = [], list[_Block]()
    # A broken block that defines something was meant to run, so it must not pass unseen.
    meant = [[each] for each in broken if _is_meant_to_run(each.code)]
    for blocks in [*examples, *meant] or ([broken[:1]] if broken else []):
        alone = ([each] for each in sorted(blocks, key=lambda each: -len(each.code)))
        scripts.append(list(dict.fromkeys(map(_join, (blocks, before + blocks, *alone)))))
        before += blocks
    return scripts


def _is_meant_to_run(code: str) -> bool:
    is_traceback = re.search(r'^\s*(Traceback \(|File ".+", line \d)', code, re.MULTILINE)
    return bool(re.search(r"^(import|from|class|def) ", code, re.MULTILINE)) and not is_traceback


def defined_names(tree: ast.Module) -> set[str]:
    names = set()
    for node in tree.body:
        match node:
            case ast.ClassDef(name) | ast.FunctionDef(name) | ast.Assign([ast.Name(name), *_]):
                names.add(name)
    return names


def _code(found: re.Match[str]) -> str:
    lines = found["code"].split("\n")
    if quotes := found["margin"].count(">"):
        if quotes > _MOST_QUOTES:
            raise InputError(f"it nests quotes over {_MOST_QUOTES} deep, the limit. Flatten it")
        lines = [re.sub(rf"^([ \t]*> ?){{{quotes}}}", "", line) for line in lines]
    return unpasted("\n".join(lines))


def _join(blocks: list[_Block]) -> str:
    source = ""
    for block in blocks:
        source += "\n" * (block.line - source.count("\n")) + block.code
    return source
