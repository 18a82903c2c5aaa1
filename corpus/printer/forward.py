"""The `forward` method of a program: short names, few statements, and their blocks."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, groupby
from string import Template
from typing import Any

import torch

from corpus.errors import InvalidProgramError
from corpus.printer.blocks import around, form_of, names_in
from corpus.printer.idioms import IDIOMS, Use, copy_as_assignment
from corpus.printer.numbers import Named, named_numbers, passed, with_named
from corpus.printer.snippets import snippet
from corpus.printer.spelling import spell
from corpus.printer.syntax import COMPARISON, Expr, literal, sequence, wrap
from corpus.program import PYTHON, Arg, Block, Call, Program, Ref, refs_in, schema
from corpus.program.eager import Trace, evaluate
from corpus.quoting import comment

# How much text of earlier calls one statement takes in. More makes fewer but denser lines.
_INLINE_WIDTH = 48
_SIZE_WIDTH = 32
_MOST_LAYERS = 4  # that a comment names
_SUBSCRIPTS = ("aten.slice.Tensor", "aten.select.int")
_ASSIGNMENTS = ("aten.copy_.default", "aten.index_put_.default")
_AUGMENTED = {"add_": "+=", "sub_": "-=", "mul_": "*=", "div_": "/="}


@dataclass(frozen=True)
class Forward:
    """The method's lines, and the printed name of each input and weight."""

    lines: tuple[str, ...]
    names: dict[str, str]


@dataclass(frozen=True)
class _Statement:
    call: Call
    expr: Expr
    variable: str | None
    more: tuple[str, ...] = ()  # the lines of a snippet, which follow it

    @property
    def lines(self) -> list[str]:
        first = f"{self.variable} = {self.expr}" if self.variable else self.expr.text
        return ([first] if self.variable != self.expr.text else []) + [*self.more]


def print_forward(program: Program) -> Forward:
    names, numbers = input_names(program), named_numbers(program)
    body = _Body(program, names)
    for call in program.calls:
        body.add(with_named(call, numbers))
    result = f"return {body.result()}"
    parameters = ["self", *(names[each.name] for each in program.arguments)]
    lines = wrap(f"def forward({', '.join(parameters + passed(numbers))}):", 4)
    if 0 < len(program.layers) <= _MOST_LAYERS:
        lines.append(" " * 8 + comment("In the model: " + ", ".join(program.layers)))
    for line in (*body.lines(body.statements, 0, parameters[1:], [result]), result):
        lines += wrap(text, 8 + len(line) - len(text)) if (text := line.lstrip()) else [""]
    return Forward(tuple(lines), names)


def _series(first: str, stem: str) -> Iterator[str]:
    return chain(first.split(), (f"{stem}{number}" for number in count(1)))


def input_names(program: Program) -> dict[str, str]:
    """What the printed module calls each input and weight."""
    indices = {
        ref.name
        for call in program.calls
        if any(word in call.operator for word in ("index", "gather", "scatter", "embed", "take"))
        for ref in refs_in(call.args[1:])
    }
    data, index, mask = _series("x y z u v", "x"), _series("i j k", "i"), _series("mask", "mask")
    weights = {"parameter": _series("w", "w"), "buffer": _series("buf", "buf")}
    names: dict[str, str] = {}
    for each in program.inputs:
        dtype = each.value().dtype
        if each.role != "input":
            series = weights["parameter" if each.role == "parameter" else "buffer"]
        elif dtype in (torch.int64, torch.int32) and each.name in indices:
            series = index
        else:
            series = mask if dtype == torch.bool else data
        # A path has an underscore now, which no other name in the module has.
        own = re.sub(r"\W+", "_", each.origin, flags=re.ASCII).strip("_")
        own = f"layer_{own}" if own[:1].isdigit() else own
        is_free = "_" in own and own not in names.values() and not hasattr(torch.nn.Module, own)
        names[each.name] = own if is_free else next(series)
    return names


def _is_number(call: Call) -> bool:
    return (
        call.op in schema.SIZE_FUNCTIONS
        or call.operator.startswith("sym_")
        or call.operator in ("item", "_local_scalar_dense")
    )


def _returns_receiver(call: Call) -> bool:
    declared = schema.parameters(call.op)
    in_place = bool(declared) and declared[0].written and declared[0].type == "Tensor"
    return in_place and bool(call.args) and call.operator.endswith("_")


class _Body:
    """Builds the statements. A result that is used once, at once, moves into its user."""

    def __init__(self, program: Program, names: dict[str, str]) -> None:
        self.program = program
        self.statements: list[_Statement] = []
        self.inputs = {each.name: each for each in program.inputs}
        self.texts = {
            each.name: Expr(("" if each.role == "input" else "self.") + names[each.name])
            for each in program.inputs
        }
        self.numbers = {call.name for call in program.calls if _is_number(call)}
        self.uses = Counter(ref.name for ref in program.outputs)
        for call in program.calls:
            # The text of a size, and the receiver of a write that is read, appear again later.
            for ref in call.refs():
                self.uses[ref.name] += 2 if call.name in self.numbers else 1
        for call in reversed(program.calls):
            if _returns_receiver(call) and self.uses[call.name]:
                self.uses[call.args[0].name] += 1
        self.sizes_move = any(
            torch.Tag.inplace_view in getattr(schema.function(call.op), "tags", ())
            for call in program.calls
            if call.operator.endswith("_")
        )
        self.fresh = _series("a b c d e f g h", "t")
        self.functions = _series("body", "body")
        self.released: list[str] = []
        self.subscripts: set[str] = set()

    @cached_property
    def traces(self) -> list[Trace]:
        """Only a few idioms need shapes, so most programs print without being run."""
        if not self.sizes_move:
            with suppress(InvalidProgramError), torch.random.fork_rng(devices=[]):
                return [evaluate(self.program, at) for at in range(self.program.bindings)]
        return []

    def values(self, ref: Ref) -> list[Any]:
        if ref.name in self.inputs and not self.sizes_move:
            return [self.inputs[ref.name].value(at) for at in range(self.program.bindings)]
        return [trace[ref] for trace in self.traces]

    def render(self, arg: Arg) -> Expr:
        if isinstance(arg, Named):
            return Expr(arg.text)
        if isinstance(arg, Ref):
            text = self.texts[arg.name]
            return text if arg.item is None else Expr(f"{text.within()}[{int(arg.item)}]")
        if not isinstance(arg, tuple):
            return literal(arg)
        items = [self.render(each) for each in arg]
        if any(isinstance(each, Ref) and each.name not in self.numbers for each in arg):
            return Expr(f"[{', '.join(map(str, items))}]")
        return Expr(sequence(items))

    def add(self, call: Call) -> None:
        if call.namespace == PYTHON:
            return self.add_snippet(call)
        is_size = call.name in self.numbers and call.operator not in ("item", "_local_scalar_dense")
        if not is_size:
            refs = list(call.refs())
            # An assignment works out its right side first.
            self.absorb(refs[-1:] + refs[:-1] if call.op in _ASSIGNMENTS else refs, call)
        expr = self.expression(call)
        variable = None
        if (
            is_size
            and self.uses[call.name]
            and not self.sizes_move
            and len(expr.text) < _SIZE_WIDTH
        ):
            self.texts[call.name] = expr
            return
        if _returns_receiver(call):
            self.texts[call.name] = self.render(call.args[0])
        elif self.uses[call.name]:
            variable = self.released.pop() if self.released else next(self.fresh)
            self.texts[call.name] = Expr(variable)
        self.statements.append(_Statement(call, expr, variable))

    def add_snippet(self, call: Call) -> None:
        own, operand = snippet(call.operator), self.render(call.args[0])
        is_last_use = self.uses[call.args[0].name] == 1 and call.args[0].item is None
        made = [each for each in self.statements[-1:] if each.variable == operand.text]
        reuses = is_last_use and made and made[0].call.blocks == call.blocks
        variable = operand.text if reuses else next(self.fresh)
        subject = operand.within() if own.is_expression else variable
        text = Template(own.lines).substitute(a=subject, x=self.render(call.args[-1]).within())
        self.texts[call.name] = Expr(variable)
        if own.is_expression:
            self.statements.append(_Statement(call, Expr(text[1:], COMPARISON), variable))
        else:
            self.statements.append(_Statement(call, operand, variable, tuple(text.split("\n"))))

    def lines(
        self, statements: list[_Statement], depth: int, known: list[str], later: list[str]
    ) -> list[str]:
        """The statements in their blocks. `known` variables are set before, and `later` follows."""
        groups = [
            (key, list(group))
            for key, group in groupby(statements, lambda s: s.call.blocks[depth : depth + 1])
        ]
        lines: list[str] = []
        for at, (blocks, group) in enumerate(groups):
            if blocks:
                after = [line for _, rest in groups[at + 1 :] for s in rest for line in s.lines]
                lines += self.block(blocks[0], group, depth, known, after + later)
            else:
                for dtype, run in groupby(group, lambda each: each.call.autocast):
                    lines += [f'with torch.autocast("cpu", dtype={dtype}):'] if dtype else []
                    lines += [
                        ("    " if dtype else "") + line for each in run for line in each.lines
                    ]
            known = [*known, *(each.variable for each in group if each.variable)]
        return lines

    def block(
        self, block: Block, group: list[_Statement], depth: int, known: list[str], later: list[str]
    ) -> list[str]:
        """Without the block, if the statements do not fit its form."""
        body, needed = self.lines(group, depth + 1, known, later), names_in(later)
        made = {each.variable: Ref(each.call.name) for each in group if each.variable}
        ins = [name for name in names_in(body) if name in known]
        outs = [name for name in made if name in needed]
        refs = {text.text: Ref(name) for name, text in reversed(self.texts.items())} | made
        floats = [name for name in (*ins, *outs) if self.is_float(refs.get(name))]
        x = next((name for name in ins if name in floats), "")
        arg = next((self.texts[each.name].text for each in self.program.arguments), "")
        fits = x and arg and len(outs) == 1 and outs[0] in floats
        if not (ins and outs) or (form_of(block).function and not fits):
            return body
        names = {"ins": ", ".join(ins), "outs": ", ".join(outs), "f": next(self.functions)}
        return around(block, body, x=x, arg=arg, **names)

    def is_float(self, ref: Ref | None) -> bool:
        values = self.values(ref) if ref else []
        return bool(values) and torch.is_tensor(values[0]) and values[0].is_floating_point()

    def absorb(self, refs: list[Ref], reader: Call) -> None:
        """Move the last statements into the one that reads `refs`, keeping the calls' order."""
        room = _INLINE_WIDTH
        for ref in reversed(refs):
            if not self.statements:
                return
            last = self.statements[-1]
            if last.call.name != ref.name or last.variable is None or self.uses[ref.name] > 1:
                continue
            room -= len(last.expr.text)
            is_beside = (last.call.autocast, last.call.blocks) == (reader.autocast, reader.blocks)
            is_plain = last.call.namespace != PYTHON and not schema.written(last.call)
            if room < 0 or not is_beside or not is_plain:
                return
            self.texts[ref.name] = self.statements.pop().expr
            self.released.append(last.variable)

    def expression(self, call: Call) -> Expr:
        if call.op in IDIOMS or _returns_receiver(call):
            use = Use(call.op, schema.named_args(call), self.render, self.values)
            idiom = IDIOMS[call.op](use) if call.op in IDIOMS else self.assignment(call, use)
            if idiom is not None:
                if call.op in _SUBSCRIPTS:
                    self.subscripts.add(idiom.text)
                return idiom
        return spell(call, self.render, lambda ref: ref.name in self.numbers)

    def assignment(self, call: Call, use: Use) -> Expr | None:
        if call.op == "aten.copy_.default" and use.receiver in self.subscripts:
            return copy_as_assignment(use)
        plain = call.op.endswith(".Tensor") and len(call.args) == 2 and not call.kwargs
        if plain and call.operator in _AUGMENTED and use.receiver.isidentifier():
            return Expr(f"{use.receiver} {_AUGMENTED[call.operator]} {use.text('other')}")
        return None

    def result(self) -> str:
        outputs = self.program.outputs
        self.absorb(list(outputs), Call("", ""))
        text = ", ".join(self.render(ref).text for ref in outputs)
        return text if outputs and (len(outputs) == 1 or len(text) < 80) else f"({text})"
