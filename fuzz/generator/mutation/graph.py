"""Changes to which ops a program has, and to how they are joined."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from corpus.program import Call, Program, Ref, edit, schema
from corpus.program.facts import facts
from fuzz.generator.choices import Choices, require
from fuzz.generator.mutation.workshop import Workshop, grafted
from fuzz.generator.table import TABLE, operator_name


def append(shop: Workshop, op: str = "") -> Program:
    """One more op at the end."""
    program, source = shop.program, shop.choices.pick(shop.program.outputs)
    grown, result = shop.added(op or shop.an_op(), [source], len(program.calls))
    return replace(grown, outputs=(*(ref for ref in program.outputs if ref != source), result))


def second_reader(shop: Workshop) -> Program:
    program, source = shop.program, shop.choices.pick(list(shop.kinds))
    grown, result = shop.added(shop.an_op(), [source], len(program.calls))
    return replace(grown, outputs=(*program.outputs, result))


def crop(shop: Workshop) -> Program:
    """Only a matched op and a few of its neighbours."""
    return cropped(shop.program, shop.program.ops, shop.hints.matched, shop.choices)


def cropped(
    program: Program, calls: Sequence[Call], matched: Sequence[str], choices: Choices
) -> Program:
    """Of `calls`, it keeps a few that hang together, with a matched one among them if any is."""

    def weight(call: Call) -> int:
        return 1 + 20 * (call.operator in matched)

    kept = [choices.weighted(calls, [*map(weight, calls)])]
    for _ in range(choices.integer(0, 3)):
        names = {name for each in kept for name in _names(each)}
        near = [call for call in calls if call not in kept and names & _names(call)]
        kept += [choices.weighted(near, [*map(weight, near)])] if near else []
    require(gone := {call.name for call in calls} - {call.name for call in kept})
    return edit.cut(program, gone, keep_operands=True)


def _names(call: Call) -> set[str]:
    return {call.name, *(ref.name for ref in call.refs())}


def insert(shop: Workshop) -> Program:
    """One more op between a value and one call that reads it, or all of them."""
    call = shop.a_call()
    source, calls = _an_operand(shop, call), shop.program.calls
    only = _one_read(shop, call, source) if shop.choices.chance(0.5) else None
    readers = [c for c in calls if source in c.refs()] if only is None else [call]
    grown, result = shop.added(shop.an_op(), [source], calls.index(readers[0]))
    for reader in readers:
        grown = _reading(grown, reader, source, result, only)
    return grown


def swap_op(shop: Workshop) -> Program:
    call, op = shop.a_call(), shop.an_op()
    own = TABLE.get(operator_name(call.op))
    if own and shop.choices.chance(0.25 if shop.hints.ops else 0.8):
        family = facts(call.op).family
        kin = [
            each.name
            for each in shop.plan.entries
            if each.group == own.group
            and not each.is_recipe
            and facts(f"aten.{each.name}").family == family
        ]
        op = shop.choices.pick(kin)
    return shop.replaced(call, op, 2)


def redraw(shop: Workshop) -> Program:
    """The same op, with other arguments or in another overload."""
    name = operator_name((call := shop.a_call()).op)
    hinted = [op for op in shop.hints.ops if operator_name(op) == name]
    return shop.replaced(call, shop.choices.pick([name, *hinted]), shop.choices.integer(1, 2))


def remove(shop: Workshop) -> Program:
    call = shop.choices.pick(shop.program.ops)
    results = [ref for ref in shop.kinds if ref.name == call.name]
    return edit.substitute(shop.program, dict.fromkeys(results, _an_operand(shop, call)))


def share(shop: Workshop) -> Program:
    """A call reads a value that another reads too, or reads one twice."""
    call, kinds = shop.a_call(), shop.kinds
    old = _an_operand(shop, call)
    later = {each.name for each in shop.program.calls[shop.program.calls.index(call) :]}
    earlier = [ref for ref in kinds if ref.name not in later]
    new = shop.choices.weighted(earlier, [1 + 9 * (kinds[ref] == kinds[old]) for ref in earlier])
    if isinstance(schema.named_args(call).get("other"), int | float) and shop.choices.chance(0.7):
        op = call.op.removesuffix("Scalar") + "Tensor" * call.op.endswith("Scalar")
        return with_call(shop.program, replace(schema.with_args(call, {"other": new}), op=op))
    require(new != old)
    return _reading(shop.program, call, old, new, _one_read(shop, call, old))


def join(shop: Workshop) -> Program:
    """One more op that reads two of the program's values."""
    program = shop.program
    last = shop.choices.pick(program.outputs)
    other = shop.choices.pick([ref for ref in shop.kinds if ref != last])
    operands = shop.choices.sample([last, other], 2)
    grown, result = shop.added(shop.an_op(), operands, len(program.calls))
    return replace(grown, outputs=(*(o for o in program.outputs if o not in operands), result))


def swap_operands(shop: Workshop) -> Program:
    call, kinds = shop.a_call(), shop.kinds
    left, right = shop.choices.sample([r for r in dict.fromkeys(call.refs()) if r in kinds], 2)
    swapped = call.map_refs(lambda ref: {left: right, right: left}.get(ref, ref))
    return with_call(shop.program, swapped)


def expose(shop: Workshop) -> Program:
    """Return a value that was not returned, or the other way round."""
    made, outputs = {call.name for call in shop.program.calls}, shop.program.outputs
    ref = shop.choices.pick([ref for ref in shop.kinds if ref.name in made])
    toggled = tuple(o for o in outputs if o != ref) if ref in outputs else (*outputs, ref)
    return replace(shop.program, outputs=toggled)


def repeat(shop: Workshop) -> Program:
    """A call once more: on its own result, or beside itself."""
    program, call = shop.program, shop.a_call()
    require(Ref(call.name) in shop.kinds)
    twin, at = replace(call, name=next(edit.fresh_names(program, "m"))), program.calls.index(call)
    if shop.choices.chance(0.4):
        calls = (*program.calls[: at + 1], twin, *program.calls[at + 1 :])
        return replace(program, calls=calls, outputs=(*program.outputs, Ref(twin.name)))
    source = _an_operand(shop, call)
    calls = (*program.calls[:at], twin, *program.calls[at:])
    return _reading(replace(program, calls=calls), call, source, Ref(twin.name))


def splice(shop: Workshop) -> Program:
    """Another program goes on where this one ends."""
    program, mate = shop.program, shop.mate
    require(mate and mate.is_flat and mate.arguments and mate.bindings == 1)
    assert mate is not None
    source = shop.choices.pick(program.outputs)
    given = {mate.arguments[0].name: source}
    grown, result = grafted(program, mate, given, len(program.calls), mate.outputs[-1])
    return replace(grown, outputs=(*(ref for ref in program.outputs if ref != source), result))


def with_call(program: Program, new: Call) -> Program:
    calls = tuple(new if call.name == new.name else call for call in program.calls)
    return replace(program, calls=calls)


def _an_operand(shop: Workshop, call: Call) -> Ref:
    kinds = shop.kinds
    return shop.choices.pick([ref for ref in call.refs() if ref in kinds])


def _one_read(shop: Workshop, call: Call, ref: Ref) -> int:
    return shop.choices.below(list(call.refs()).count(ref))


def _reading(program: Program, call: Call, old: Ref, new: Ref, only: int | None = None) -> Program:
    """`only` picks one of the call's reads of the old value."""
    reads = count()
    changed = call.map_refs(lambda ref: new if ref == old and only in (None, next(reads)) else ref)
    return with_call(program, changed)
