"""Changes to a program's inputs: their dtypes, sizes, ranks, layouts, values and roles."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import torch

from corpus.program import Call, Input, Program, Role
from fuzz.generator import data
from fuzz.generator.choices import require
from fuzz.generator.mutation.arguments import a_number
from fuzz.generator.mutation.workshop import Workshop
from reducer import dims
from reducer.contents import map_values
from reducer.passes.dtypes import dtype_places, retype

_SIZES = (1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 32, 33, 64)
_MOST_RANK = 5


def change_dtype(shop: Workshop) -> Program:
    old, names = shop.choices.pick(list(dtype_places(shop.program).items()))
    require((new := shop.a_dtype()) != old)
    some = [shop.choices.pick(names)] if shop.choices.chance(0.25) else names
    return retype(shop.program, some, old, new)


def change_size(shop: Workshop) -> Program:
    program, choices = shop.program, shop.choices
    sizes = dims.dims(program)
    dim = choices.pick(list(sizes))
    alike = [each for each in sizes if sizes[each] == sizes[dim]]
    groups = [each for each in dims.groups(program) if dim in each] or [tuple(alike)]
    moved = choices.pick((groups[0], groups[0], groups[0], alike, [dim]))
    size = choices.pick(_SIZES)
    if shop.hints.numbers and choices.chance(0.6):
        size = abs(int(a_number(shop, whole=True))) * choices.pick((1, 1, 1, 2, 3))
        size += choices.pick((0, 0, 0, 1))
    elif choices.chance(0.3):  # as another dim
        size = choices.pick(list(sizes.values()))[0]
    require((size or shop.allows("empty")) and size <= shop.plan.settings.max_elements)
    return dims.with_sizes(program, {d: dims.at_size(d, size, program.bindings) for d in moved})


def make_dynamic(shop: Workshop) -> Program:
    program = shop.program
    require(shop.allows("dynamic") and program.bindings == 1)
    group = shop.choices.pick(dims.groups(program))
    arguments = {each.name for each in program.arguments}
    require(all(dim.owner in arguments for dim in group))
    require((size := dims.dims(program)[group[0]][0]) > 1)
    changed = dims.with_sizes(program, dict.fromkeys(group, (size, size + 3)))
    inputs = (
        replace(each, dynamic=tuple(dim.axis for dim in group if dim.owner == each.name))
        for each in changed.inputs
    )
    return replace(changed, inputs=tuple(inputs))


def change_rank(shop: Workshop) -> Program:
    """Leading dims more or fewer, on one input or on all that have its rank."""
    chosen, choices = shop.an_input(), shop.choices
    rank, size = chosen.value().dim(), choices.pick((1, 2, 2, 3))
    wanted = choices.pick((rank + 1, rank - 1))
    if shop.hints.numbers and choices.chance(0.7):
        wanted = int(a_number(shop, whole=True))
    require(wanted != rank and 0 <= wanted <= _MOST_RANK)
    alike = [each for each in shop.program.inputs if each.value().dim() == rank]
    chosen_ones = alike if choices.chance(0.6) else [chosen]
    require(all(each.value().numel() and not each.dynamic for each in chosen_ones))

    def changed(tensor: torch.Tensor) -> torch.Tensor:
        while tensor.dim() > wanted:
            tensor = tensor[0].clone(memory_format=torch.contiguous_format)
        while tensor.dim() < wanted:
            tensor = torch.stack([tensor.flatten().roll(n).view(tensor.shape) for n in range(size)])
        return tensor

    return _with(shop.program, chosen_ones, changed)


def change_layout(shop: Workshop) -> Program:
    chosen, choices = shop.an_input(), shop.choices
    rank = chosen.value().dim()
    require(shop.allows("strided") and chosen.value().numel())
    dim, order = choices.integer(0, rank - 1), choices.sample(range(rank), rank)
    layouts: list[Callable[[torch.Tensor], torch.Tensor]] = [
        lambda tensor: data.permuted(tensor, order),
        lambda tensor: data.permuted(tensor, [0, *range(2, rank), 1] if rank > 2 else order),
        lambda tensor: data.sliced(tensor, dim, 2, 0),
        lambda tensor: tensor.clone(memory_format=torch.contiguous_format),
    ]
    return _with(shop.program, [chosen], choices.pick(layouts))


def change_values(shop: Workshop) -> Program:
    chosen, choices = shop.an_input(), shop.choices
    dtype, seed = chosen.value().dtype, choices.below(2**16)
    require(not dtype.is_complex)
    fill = choices.pick([*data.ordinary(dtype), *data.special(dtype) * shop.allows("special")])
    return map_values(shop.program, [chosen.name], lambda t: data.make(fill, seed, t.shape, dtype))


def change_role(shop: Workshop) -> Program:
    chosen = shop.an_input()
    roles: list[Role] = ["input", "buffer"]
    roles += ["parameter"] * chosen.value().is_floating_point()
    require(shop.allows("weights") and not chosen.dynamic and shop.program.is_flat)
    new = replace(chosen, role=shop.choices.pick([each for each in roles if each != chosen.role]))
    inputs = tuple(new if each is chosen else each for each in shop.program.inputs)
    return replace(shop.program, inputs=inputs)


def make_constant(shop: Workshop) -> Program:
    """The program makes an input itself, so that a compiler can know its value."""
    program, chosen = shop.program, shop.an_input()
    require(shop.allows("constants") and "full" in shop.plan.operators and not chosen.dynamic)
    like = chosen.value()
    arguments = tuple(like.shape), a_number(shop, whole=not like.is_floating_point())
    call = Call(chosen.name, "aten.full.default", arguments, {"dtype": like.dtype})
    inputs = tuple(each for each in program.inputs if each is not chosen)
    return replace(program, inputs=inputs, calls=(call, *program.calls))


def _with(
    program: Program, chosen: list[Input], change: Callable[[torch.Tensor], torch.Tensor]
) -> Program:
    inputs = (
        replace(each, values=tuple(map(change, each.values))) if each in chosen else each
        for each in program.inputs
    )
    return replace(program, inputs=tuple(inputs))
