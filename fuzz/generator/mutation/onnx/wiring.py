"""Changes to which nodes an ONNX model has, and to how they are joined."""

from __future__ import annotations

from dataclasses import replace

from corpus.onnx import nodes
from corpus.program import Call, Program, Ref, edit
from fuzz.generator.choices import require
from fuzz.generator.mutation.graph import cropped
from fuzz.generator.mutation.onnx.rebuild import in_opset
from fuzz.generator.mutation.onnx.shop import CONSTANT, ModelShop
from fuzz.generator.onnx.table import TABLE

_PLAIN_READERS = ("Neg", "Abs", "Identity", "Relu")


def append(shop: ModelShop) -> Program:
    program, source = shop.program, shop.choices.pick(shop.program.outputs)
    new = shop.drawn(shop.an_op(), source)
    outputs = (Ref(new.name) if ref == source else ref for ref in program.outputs)
    return replace(program, calls=(*program.calls, new), outputs=tuple(outputs))


def insert(shop: ModelShop) -> Program:
    call = shop.a_call()
    source = call.args[0] if call.args and shop.choices.chance(0.6) else shop.an_operand(call)
    new = shop.drawn(shop.an_op(), source)
    return shop.with_call(_reading(call, call.args.index(source), Ref(new.name)), new)


def second_reader(shop: ModelShop) -> Program:
    """Of a result or of a constant, which a rewrite may then neither drop nor change."""
    program, choices = shop.program, shop.choices
    source = shop.a_constant() if choices.chance(0.35) else shop.a_result()
    new = shop.drawn(shop.an_op() if choices.chance(0.3) else choices.pick(_PLAIN_READERS), source)
    readers = [at for at, call in enumerate(program.calls) if source in call.refs()]
    at = choices.pick((len(program.calls), *readers[:1]))  # a rule may only look at the first
    calls = (*program.calls[:at], new, *program.calls[at:])
    return replace(program, calls=calls, outputs=(*program.outputs, Ref(new.name)))


def twin(shop: ModelShop) -> Program:
    """A second node with the same operands."""
    program, call = shop.program, replace(shop.a_call(), name=shop.fresh)
    outputs = (*program.outputs, *filter(None, nodes.results(call)))
    return replace(program, calls=(*program.calls, call), outputs=outputs)


def expose(shop: ModelShop) -> Program:
    require((result := shop.a_result()) not in (outputs := shop.program.outputs))
    return replace(
        shop.program, outputs=shop.choices.pick(((*outputs, result), (result, *outputs)))
    )


def redraw(shop: ModelShop, operator: str = "") -> Program:
    call = shop.a_call()
    data = [ref for ref in call.args if ref and ref not in shop.constants]
    new = shop.drawn(operator or call.operator, next(iter(data or call.args), None), call.name)
    first = next(filter(None, nodes.results(call)))
    return edit.substitute(shop.with_call(new), {first: Ref(call.name)})


def swap_op(shop: ModelShop) -> Program:
    """Another operator, on the same operands if it is of the same kind."""
    call = shop.a_call()
    if call.operator not in TABLE or shop.choices.chance(0.5):
        return redraw(shop, shop.an_op())
    kin = [
        each.name
        for each in shop.plan.entries
        if each.group == TABLE[call.operator].group and not each.is_recipe
    ]
    hinted = [op for op in shop.hints.ops if op in kin and op != call.operator]
    operator = shop.choices.pick(hinted if hinted and shop.choices.chance(0.7) else kin)
    return shop.with_call(replace(call, op=shop.drawn(operator, None).op))


def remove(shop: ModelShop) -> Program:
    call = shop.choices.pick(shop.calls)
    results = filter(None, nodes.results(call))
    return edit.substitute(shop.program, dict.fromkeys(results, shop.an_operand(call)))


def crop(shop: ModelShop) -> Program:
    """Only a matched or hinted node and a few of its neighbours."""
    return cropped(shop.program, shop.calls, shop.hints.matched or shop.hints.ops, shop.choices)


def share(shop: ModelShop) -> Program:
    """A node reads a value that another reads too, or reads one twice."""
    call, values = shop.a_call(), shop.values
    old, calls = shop.an_operand(call), shop.program.calls
    later = {each.name for each in calls[calls.index(call) :]}
    alike = [
        r
        for r in values
        if r != old and r.name not in later and values[r].dtype == values[old].dtype
    ]
    new = shop.choices.weighted(
        alike, [1 + 9 * (values[r].shape == values[old].shape) for r in alike]
    )
    return shop.with_call(_reading(call, call.args.index(old), new))


def swap_operands(shop: ModelShop) -> Program:
    call = shop.choices.pick([each for each in shop.calls if len(each.args) > 1])
    first, second = shop.choices.sample(range(len(call.args)), 2)
    return shop.with_call(
        _reading(_reading(call, first, call.args[second]), second, call.args[first])
    )


def change_opset(shop: ModelShop) -> Program:
    opset = shop.choices.pick([each for each in shop.plan.opsets if each != shop.program.opset])
    opset = shop.choices.pick((opset, opset, min(shop.plan.opsets)))  # most has changed since then

    def moved(call: Call) -> Call:
        is_plain = call.operator == CONSTANT
        return replace(call, op=f"onnx.{CONSTANT}.{opset}") if is_plain else in_opset(call, opset)

    return replace(shop.program, calls=tuple(map(moved, shop.program.calls)))


def _reading(call: Call, at: int, new: Ref | None) -> Call:
    return replace(call, args=(*call.args[:at], new, *call.args[at + 1 :]))
