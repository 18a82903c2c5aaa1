"""The Python that a block puts around its statements."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from string import Template

from corpus.errors import InputError
from corpus.program import REJECTED, Block


@dataclass(frozen=True)
class Form:
    """`$body` is the statements, which read `$ins` and make `$outs`. `$f` is a fresh name.

    In the form of a `function`, they are that of `$f`, which makes one float tensor from `$x`, the
    first that it reads. `$arg` is an input, which no compiler has rounded.
    """

    variants: Sequence[str]
    feature: str = "python"
    function: bool = False
    trains: bool = False


def _defined(parameters: str, *after: str, decorator: str = "") -> str:
    head = f"{decorator}def $f({parameters}):\n    $body\n    return $outs\n\n"
    return head + "\n".join(after)


def _function(*variants: str, feature: str = "control-flow") -> Form:
    return Form([_defined("$x", each) for each in variants], feature, function=True)


_PAIR = "torch.stack([$x, $x / 2])"
FORMS = {
    REJECTED: Form(["$body"], "errors"),
    "helper": Form([_defined("$ins", "$outs = $f($ins)")]),
    "closure": Form([_defined("", "$outs = $f()")]),
    "uncompiled": Form(
        [_defined("$ins", "$outs = $f($ins)", decorator="@torch.compiler.disable\n")]
    ),
    "generator": Form(["def $f($ins):\n    $body\n    yield $outs\n\n$outs = next($f($ins))"]),
    "loop": Form(["for _ in range(2):\n    $body"]),
    "try": Form(
        [
            "try:\n    $body\n    raise LookupError\nexcept LookupError:\n    pass",
            "try:\n    torch._dynamo.graph_break()\nfinally:\n    $body",
        ]
    ),
    "no_grad": Form(["with torch.no_grad():\n    $body"], "gradients", trains=True),
    "enable_grad": Form(["with torch.no_grad(), torch.enable_grad():\n    $body"], trains=True),
    "func.grad": _function(
        "$outs = $f($x) + torch.func.grad(lambda t: $f(t).sum())($x).mean()",
        "$outs, pull = torch.func.vjp($f, $x)\n$outs = $outs + pull($outs)[0].mean()",
        feature="python",
    ),
    "checkpoint": Form(
        [
            _defined(
                "$ins", "$outs = torch.utils.checkpoint.checkpoint($f, $ins, use_reentrant=False)"
            )
        ],
        "control-flow",
    ),
    "cond": _function(
        "$outs = torch.cond($arg.max() > 0.25, lambda t: $f(t) * 2, lambda t: $f(t) / 2, ($x,))",
        "$outs = torch.cond($arg.max() > 0.25, lambda t: $f(-t) + 1, lambda t: $f(t) - 1, ($x,))",
        "$outs = torch.cond($x.numel() > 4, lambda t: $f(t) * 2, lambda t: $f(t) / 2, ($x,))",
    ),
    "while_loop": _function(
        "_, $outs = torch.while_loop(lambda n, t: n < 2, lambda n, t: (n + 1, t / 2 + $f($x)), "
        "(torch.tensor(0), $f($x) / 2))",
        "_, last = torch.while_loop(lambda n, t: n < 2, lambda n, t: (n + 1, t + $f(t).mean()), "
        "(torch.tensor(0), $x / 2))\n$outs = $f(last)",
    ),
    "scan": _function(
        "total, rows = torch._higher_order_ops.scan(lambda t, row: (t + $f(row), t / 2), "
        f"$f($x) / 2, {_PAIR})\n$outs = total / 2 + rows[1]"
    ),
    "vmap": _function(
        f"$outs = torch.vmap($f)({_PAIR}).mean(0)",
        "$outs = torch.vmap($f, -1, -1)(torch.stack([$x, $x / 2], -1))[..., 0]",
    ),
}


def names_in(lines: Sequence[str]) -> list[str]:
    """The variables that these statements read, in order."""
    found = [each for each in ast.walk(ast.parse("\n".join(lines))) if isinstance(each, ast.Name)]
    return [*dict.fromkeys(n.id for n in sorted(found, key=lambda n: (n.lineno, n.col_offset)))]


def around(block: Block, body: Sequence[str], **names: str) -> list[str]:
    form = form_of(block)
    lines = []
    for line in form.variants[block.number % len(form.variants)].split("\n"):
        if line.strip() == "$body":
            lines += [line.replace("$body", each).rstrip() for each in body]
        else:
            lines.append(Template(line).substitute(names))
    return lines


def form_of(block: Block) -> Form:
    if block.kind not in FORMS:
        raise InputError(f"this program holds a block of the kind {block.kind!r}: upgrade opsift")
    return FORMS[block.kind]
