"""Makes a script that only prints a difference, or hides it, fail by itself."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, product

from fuzz.oracle.verdict import MEMORY, STRIDES, TEXT
from fuzz.scripts.edits import without_handlers

_MOST_CHECKS = 400
_NEAR = 4  # how many of the values that were printed before it each is compared with
_CLOSE = "torch.testing.assert_close({}, {}, equal_nan=True)"
_PROBE = "_opsift_probe"
# Each probe runs where its check would stand. It prints a line if that check would fail.
_PROBING = f"""\
def {_PROBE}(number, check):
    try:
        assert check() is not False
        print(f"{_PROBE} {{number}} holds")
    except Exception:
        print(f"{_PROBE} {{number}} fails")
"""
_CHECKED = """\
def checked(model, **options):
    compiled = torch.compile(model, **options)

    def call(*args, **kwargs):
        eager, eager_args, eager_kwargs = copy.deepcopy((model, args, kwargs))
{}
        return actual

    return call
"""
_BOTH = "expected, actual = eager(*eager_args, **eager_kwargs), compiled(*args, **kwargs)\n"
_LEAVES = "[x for x in torch.utils._pytree.tree_leaves({}) if torch.is_tensor(x)]"
# By the kind of the difference: the modules that the check needs, and its lines.
_CHECKS = {
    "": ([], _BOTH + _CLOSE.format("actual", "expected")),
    TEXT: (
        ["contextlib", "io"],
        """\
with contextlib.redirect_stdout(io.StringIO()) as due:
    eager(*eager_args, **eager_kwargs)
with contextlib.redirect_stdout(io.StringIO()) as printed:
    actual = compiled(*args, **kwargs)
assert printed.getvalue() == due.getvalue(), (printed.getvalue(), due.getvalue())""",
    ),
    MEMORY: (
        [],
        f"""{_BOTH}\
shared = []
for seen in ((actual, args, kwargs), (expected, eager_args, eager_kwargs)):
    places = [x.untyped_storage().data_ptr() for x in {_LEAVES.format("seen")}]
    shared.append([places.index(place) for place in places])
assert shared[0] == shared[1], shared""",
    ),
    STRIDES: (
        [],
        f"""{_BOTH}\
for got, due in zip(*({_LEAVES.format("seen")} for seen in (actual, expected))):
    assert got.is_contiguous() or not due.is_contiguous(), got.stride()""",
    ),
}
Check = tuple[ast.stmt, str]  # an expression that raises or is false, and the statement before it


def with_a_check(text: str, kind: str, printed_by: Callable[[str, bool], str]) -> Iterator[str]:
    """Versions of the script with a check for that kind of difference.

    `printed_by` runs a text, or its twin.
    """
    if (bare := without_handlers(text)) != text:
        yield (text := bare)
    tree = ast.parse(text)
    checks = list(dict.fromkeys(_checks(tree)))[-_MOST_CHECKS:]
    probes = [(node, f"{_PROBE}({at}, lambda: {check})") for at, (node, check) in enumerate(checks)]
    probing = _imports(text, ["torch"]) + _PROBING + _inserted(text, probes)
    twin, real = (printed_by(probing, is_twin) if checks else "" for is_twin in (True, False))
    for number in dict.fromkeys(re.findall(rf"{_PROBE} (\d+) fails", real)):
        if f"{_PROBE} {number} holds" in twin and f"{_PROBE} {number} fails" not in twin:
            node, check = checks[int(number)]
            line = check if check.startswith(_CLOSE[:20]) else f"assert {check}"
            yield _imports(text, ["torch"] if "torch." in line else []) + _inserted(
                text, [(node, line)]
            )
    decorated = re.sub(r"@torch\.compile\((.*)\)", r"@functools.partial(checked, \1)", text)
    needed, lines = _CHECKS.get(kind, _CHECKS[""])
    checked = _CHECKED.format(textwrap.indent(lines, " " * 8))
    modules = [*needed, "copy", "torch", *(["functools"] if decorated != text else [])]
    renamed = re.sub(r"\btorch\.compile\b", "checked", decorated)
    yield f"{''.join(f'import {each}' + chr(10) for each in modules)}\n\n{checked}\n\n{renamed}"


def _imports(text: str, modules: Sequence[str]) -> str:
    return "".join(f"import {m}\n" for m in modules if not re.search(rf"(?m)^import {m}\b", text))


def _checks(tree: ast.Module) -> Iterator[Check]:
    """The comparisons that a reader of its output would make."""
    earlier: list[str] = []
    for node in sorted(
        (n for n in ast.walk(tree) if isinstance(n, ast.stmt)), key=lambda n: n.lineno
    ):
        match node:
            case ast.Expr(ast.Call(ast.Name("print"), args)):
                shown = [value for each in args for value in _shown(each)]
            case ast.Assign([ast.Name() as name]):
                shown = [name]
            case _:
                continue
        texts = list(map(ast.unparse, shown))
        for value, text in zip(shown, texts, strict=True):
            yield from ((node, f"bool({text})"), (node, f"not ({text})")) if _asks(value) else ()
            for each in ast.walk(value):
                if isinstance(each, ast.BinOp) and isinstance(each.op, ast.Sub):
                    yield node, _CLOSE.format(ast.unparse(each.left), ast.unparse(each.right))
        for pair in (*product(texts, earlier[-_NEAR:]), *combinations(texts, 2)):
            yield node, _CLOSE.format(*pair)
            if isinstance(node, ast.Expr):
                yield node, "bool({} == {})".format(*pair)
        earlier += texts


def _shown(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.JoinedStr):
        return [each.value for each in node.values if isinstance(each, ast.FormattedValue)]
    return [] if isinstance(node, ast.Constant | ast.Starred) else [node]


def _asks(node: ast.expr) -> bool:
    words = r"\b(allclose|equal|array_equal|all|any|is_\w+)\(|requires_grad$"
    return isinstance(node, ast.Compare) or bool(re.search(words, ast.unparse(node)))


def _inserted(text: str, additions: Sequence[tuple[ast.stmt, str]]) -> str:
    lines = text.split("\n")
    for node, line in sorted(additions, key=lambda pair: pair[0].end_lineno or 0)[::-1]:
        if not (margin := lines[node.lineno - 1][: node.col_offset]).strip():
            lines.insert(node.end_lineno or 0, textwrap.indent(line, margin))
    return "\n".join(lines)
