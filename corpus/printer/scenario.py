"""The function `scenario` of a case file: each call, its backward pass, and what is seen.

Everything is looked at in the end, so a result that a later call overwrites shows too.
"""

from __future__ import annotations

from collections.abc import Mapping

from corpus.printer.changes import CHANGES, Change
from corpus.printer.numbers import ARGUMENT, named_numbers
from corpus.printer.sharing import SAME, sharing
from corpus.printer.snippets import snippet
from corpus.printer.syntax import sequence, wrap
from corpus.program import GRADIENT, PYTHON, Input, Program
from corpus.program.edit import can_train, written_inputs

INCOMING, STRIDED, UNUSED = "incoming gradient", "strided incoming gradient", "unused output"
TWICE, SECOND_ORDER, STEPS = "second backward", "gradient of a gradient", "optimiser steps"
WRITE, RESTART, UNMARKED = "write to the results", "compiler reset", "unmarked dims"
BETWEEN = "write before the backward pass"  # to an input, or else to the results

_VARIED = "torch.arange(out.numel()).cos().to(out.dtype)"
_INCOMING = {
    STRIDED: f"{_VARIED}.view(out.shape[::-1]).permute([*range(out.dim())][::-1])",
    INCOMING: f"{_VARIED}.view(out.shape)",
    GRADIENT: "out.new_ones(()).expand(out.shape)",  # as after a sum
}
_BACKWARD = """\
def backward(*outputs{options}):
    outputs = [out for out in outputs if out.requires_grad]
    incoming = [{incoming} for out in outputs]
    torch.autograd.backward(outputs, incoming{options})"""
_SECOND_ORDER = """\
def gradients(outputs, leaves):
    outputs = [out for out in outputs if out.requires_grad]
    total = sum(out.square().sum() for out in outputs)
    found = torch.autograd.grad(total, leaves, create_graph=True, allow_unused=True)
    return [each for each in found if each is not None]"""
_SCRIBBLE = """\
def write_to(*tensors):
    for step, t in enumerate(tensors, 1):
        if 0 not in t.stride():
            t.data.logical_not_() if t.dtype == torch.bool else t.data.add_(step)"""
_OPTIMISERS = ("SGD({}, lr=0.01, momentum=0.9)", "AdamW({}, lr=0.01, eps=0.01, foreach=False)")


def trained(program: Program) -> list[Input]:
    """The inputs and parameters that require a gradient."""
    names = {act.on for act in program.acts if act.kind == GRADIENT}
    for act, first, second in sharing(program):
        names -= {second.name} if act.kind == SAME else {first.name, second.name}
    return [each for each in program.inputs if each.name in names and can_train(each)]


def print_scenario(program: Program, names: Mapping[str, str], only: str | None) -> list[str]:
    """Its definitions. With `only`, it gives just the observation of that name."""
    it = _Scenario(program, names)
    changes = [Change(), *([Change(getter="get_other_inputs")] if program.bindings > 1 else [])]
    for act in program.acts:
        if act.kind in CHANGES and (change := CHANGES[act.kind](act, program, names)):
            changes.append(change)
    changes = [Change(raises=True)] if program.is_rejected else changes
    for number, change in enumerate(changes, 1):
        it.call(number, change)
    it.watch_the_model()
    order = ("output", "input", "buffer", "variable", "error", "gradient")
    seen = sorted(it.seen.items(), key=lambda pair: order.index(pair[0].split()[0]))
    entries = [f'"{name}": {text}' for name, text in seen if only is None or name == only]
    if len(entries) > 1:
        it.lines += ["return {", *(f"    {each}," for each in entries), "}"]
    else:
        it.lines.append(f"return {{{''.join(entries)}}}")
    body = [
        each
        for line in it.lines
        for each in wrap(line.lstrip(), 4 + len(line) - len(line.lstrip()))
    ]
    return [*it.helpers, "\n".join(["def scenario(model, compiled):", *body])]


class _Scenario:
    def __init__(self, program: Program, names: Mapping[str, str]) -> None:
        self.program, self.names = program, names
        self.acts = {act.kind: act for act in program.acts}
        self.trained, self.written = trained(program), written_inputs(program)
        self.ops = {call.name: call for call in program.calls}
        self.lines = (
            ["torch.manual_seed(0)"] if any("dropout" in c.op for c in program.calls) else []
        )
        self.seen: dict[str, str] = {}
        self.helpers: dict[str, None] = {}

    def call(self, number: int, change: Change) -> None:
        program, lines = self.program, self.lines
        tail, which = ("", "") if number == 1 else (f"_{number}", f" in call {number}")
        own = {each.name: self.names[each.name] + tail for each in program.arguments}
        own |= {ARGUMENT: f"number{tail}"} if ARGUMENT in named_numbers(program) else {}
        lines += ["torch.compiler.reset()"] if number > 1 and RESTART in self.acts else []
        if own:
            listed = ", ".join(own.values())
            lines.append(
                f"{listed if 1 < len(own) < 9 else sequence(own.values())} = {change.getter}()"
            )
        lines += [change.before] if change.before else []
        given = {name: change.arguments.get(name, "{0}").format(own[name], **own) for name in own}
        leaves = {each.name: own.get(each.name) for each in self.trained}
        for name in (name for name in given if name in self.written and not change.raises):
            if name in leaves:  # a leaf may not be written
                lines.append(f"{own[name]}.requires_grad_()")
                given[name] = f"({given[name]}).clone()".replace(f"({own[name]})", own[name])
            if given[name] != own[name] and name in change.arguments.keys() | leaves:
                lines.append(f"given_{own[name]} = {given[name]}")
                given[name] = f"given_{own[name]}"
        called, out = f"compiled({', '.join(given.values())})", f"out{tail}"
        if change.raises:
            lines += ["try:", f"    {called}", f'    error{tail} = "no error"']
            lines += ["except Exception:", f'    error{tail} = "an error"']
            self.seen[f"error{which}"] = f"error{tail}"
            return
        several = len(program.outputs) != 1
        outs = [f"{out}[{at}]" if several else out for at in range(len(program.outputs))]
        step = [f"with {change.context}:"] if change.context else []
        step += [("    " if change.context else "") + f"{out} = {called}"]
        if between := self.acts.get(BETWEEN):
            written = [f"{own[between.on]}.detach()"] if between.on in own else outs[:1]
            step += [f"{each}.mul_(2)" for each in written]
        tensors = [text or f"model.{self.names[name]}" for name, text in leaves.items()]
        lines += self._trained(step, outs, tensors, number) if self.trained else step
        lines += [change.after] if change.after else []
        inputs = {name: text for name, text in given.items() if text.isidentifier()}
        inputs.pop(ARGUMENT, None)
        if WRITE in self.acts and not change.context:
            self.helpers[_SCRIBBLE] = None
            lines.append(f"write_to({', '.join([*outs, *inputs.values()])})")
        masked = self._watch_outputs(outs, own, which)
        self.seen |= {f"input {self.names[name]}{which}": text for name, text in inputs.items()}
        for name in (name for name, text in leaves.items() if text and name not in masked):
            self.seen[f"gradient of {self.names[name]}{which}"] = f"{own[name]}.grad"

    def _watch_outputs(self, outs: list[str], own: Mapping[str, str], which: str) -> set[str]:
        """Gives the inputs whose gradient has a dropout's mask in it, and so no one value."""
        masked = set()
        for at, (ref, text) in enumerate(zip(self.program.outputs, outs, strict=True)):
            call = self.ops.get(ref.name)
            if call is None or call.op != f"{PYTHON}.dropout_mask":
                self.seen[f"output {at}{which}"] = text
            elif (name := call.args[0].name) in own:
                masked.add(name)
                label = f"gradient of {self.names[name]}{which} against dropout's mask"
                agrees = f"({own[name]}.grad != 0) == ({text} != 0)"
                self.seen[label] = f"None if {own[name]}.grad is None else {agrees}"
        return masked

    def _trained(
        self, step: list[str], outs: list[str], leaves: list[str], number: int
    ) -> list[str]:
        acts, pairs = self.acts, zip(self.program.outputs, outs, strict=True)
        unused = {act.on for act in self.program.acts if act.kind == UNUSED}
        # All the outputs may be results of one call.
        used = ", ".join(text for ref, text in pairs if ref.name not in unused) or outs[0]
        listed = ", ".join(leaves)
        incoming = next(text for kind, text in _INCOMING.items() if kind in acts)
        options = ", **options" if TWICE in acts else ""
        text = _BACKWARD.format(incoming=incoming, options=options)
        if len(incoming) > 70:
            text = text.replace("incoming = [", "incoming = [\n        ")
            text = text.replace(" for out in outputs]", "\n        for out in outputs\n    ]")
        self.helpers[text] = None
        if SECOND_ORDER in acts:
            self.helpers[_SECOND_ORDER] = None
            used = f"*gradients([{used}], [{listed}])"
        step += ([f"backward({used}, retain_graph=True)"] if TWICE in acts else []) + [
            f"backward({used})"
        ]
        if STEPS not in acts or number > 1:
            return step
        optimiser = _OPTIMISERS[acts[STEPS].number % len(_OPTIMISERS)].format(f"[{listed}]")
        loop = ["optimiser.zero_grad()", *step, "optimiser.step()"]
        head = [f"optimiser = torch.optim.{optimiser}", "for _ in range(3):"]
        return head + [f"    {line}" for line in loop]

    def _watched(self) -> list[str]:
        calls = (call for call in self.program.calls if call.namespace == PYTHON)
        return [name for call in calls if (name := snippet(call.operator).watched)]

    def watch_the_model(self) -> None:
        for each in self.program.inputs:
            if each.role != "input":
                name = self.names[each.name]
                self.seen[f"buffer {name}"] = f"model.{name}"
                if each in self.trained:
                    self.seen[f"gradient of {name}"] = f"model.{name}.grad"
        self.seen |= {f"variable {name}": f"model.{name}" for name in self._watched()}
