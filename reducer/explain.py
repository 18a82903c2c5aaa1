"""What matters in a reduced failure, found by changing one thing at a time."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial

import torch

from corpus.errors import InputError
from corpus.printer.words import surroundings_of
from corpus.program import Program
from corpus.tensors import dtype_name
from reducer.contents import is_finite, map_values, plainness
from reducer.dims import Dim, dims, groups, with_sizes
from reducer.driver import Judge
from reducer.order import dtype_cost, fingerprint
from reducer.passes import features
from reducer.passes.dtypes import dtype_places, retype
from reducer.survey import survey

_MOST_THRESHOLDS = 3
_ORDINALS = ("first", "second", "third", "fourth", "fifth")

# For each feature: what to say when the failure goes with it, and when it stays.
_FEATURES = {
    "autocast": ("needs autocast", "fails without autocast too"),
    "dynamic": ("needs the dynamic dim", "fails with fixed sizes too"),
    "strides": ("needs the non-contiguous input", "fails with contiguous inputs too"),
    "weights": ("needs constant weights; passes when they are inputs", None),
    "nonfinite": ("needs NaN or infinity in an input", "fails with finite inputs too"),
}

Probe = tuple[Hashable, Callable[[], Program | None]]


@dataclass(frozen=True)
class Explanation:
    """`needs` holds tags from: dtype, autocast, dynamic, strides, shape, size, values, nonfinite
    weights, and the optional features.
    To pass is not to show this failure, which includes being unsupported.
    """

    sentences: tuple[str, ...] = ()
    needs: frozenset[str] = frozenset()


def explain(program: Program, judge: Judge, *, width: int = 1) -> Explanation:
    """Say what the failure depends on. It takes at most twelve checks, and usually five."""
    own, dtype_probes = _dtype_probes(program)
    probes = [*dtype_probes, *_feature_probes(program), *_shape_probes(program)]
    fails = _ask(program, [*probes, *_value_probes(program)], judge, width)
    # Each of these was tried without, and so is needed.
    said: list[tuple[str | None, str | None]] = [
        (feature, f"needs {words}") for words, feature in surroundings_of(program).items()
    ]

    tried = {dtype_name(key): fails[key] for key in fails if isinstance(key, torch.dtype)}
    failing = [*([dtype_name(own)] if own else []), *(name for name in tried if tried[name])]
    passing = [name for name in tried if not tried[name]]
    if passing:
        said.append(("dtype", f"fails with {_listed(failing)}, passes with {_listed(passing)}"))
    elif tried:
        said.append((None, f"fails with {_listed(failing)} alike"))
    for tag, (needed, spare) in _FEATURES.items():
        if tag in fails:
            said.append((None, spare) if fails[tag] else (tag, needed))
    said += _describe_shape(program, fails)
    if "values" in fails and fails.get("nonfinite", True):
        if not fails["values"]:
            said.append(("values", "needs these values"))
        elif fails.get("ones", True):
            said.append((None, "any values"))
        else:
            said.append((None, "fails with random values too, passes with all ones"))
    return Explanation(
        tuple(sentence for _, sentence in said if sentence),
        frozenset(tag for tag, _ in said if tag),
    )


def _ask(program: Program, probes: list[Probe], judge: Judge, width: int) -> dict[Hashable, bool]:
    """Whether each variant still fails. Those that eager rejects are left out."""
    variants = {}
    for key, build in probes:
        if (variant := _valid(build, program)) is not None:
            variants[key] = variant
    programs, width = list(variants.values()), max(width, 1)
    batches = (programs[at : at + width] for at in range(0, len(programs), width))
    return dict(zip(variants, (fails for each in batches for fails in judge(each)), strict=True))


def _valid(build: Callable[[], Program | None], program: Program) -> Program | None:
    try:
        variant = build()
        if variant is None or not survey(variant).hazards <= survey(program).hazards:
            return None
        return None if fingerprint(variant) == fingerprint(program) else variant
    except (InputError, RuntimeError):
        return None


def _dtype_probes(program: Program) -> tuple[torch.dtype | None, list[Probe]]:
    """Vary the least plain dtype that can vary at all, which that of an index or mask cannot."""
    places = dtype_places(program)
    for own in sorted(places, key=dtype_cost, reverse=True):
        if own.is_floating_point or own.is_complex:
            others = [torch.float32, torch.float64, torch.float16]
        else:
            others = [torch.float32, torch.int64, torch.int32, torch.int8]
        builds = {new: partial(retype, program, places[own], own, new) for new in others}
        valid = [new for new in others if new != own and _valid(builds[new], program)][:3]
        if valid and (own != torch.int64 or torch.float32 in valid or len(places) == 1):
            return own, [(new, builds[new]) for new in valid]
    return max(places, key=dtype_cost, default=None), []


def _feature_probes(program: Program) -> Iterator[Probe]:
    yield "autocast", partial(features.drop_autocast, program)
    if program.is_dynamic:
        yield "dynamic", partial(features.make_static, program)
    yield "strides", partial(features.make_contiguous, program)
    yield "weights", partial(features.weights_to_inputs, program)
    names = [each.name for each in program.inputs if not all(map(is_finite, each.values))]
    yield "nonfinite", partial(map_values, program, names, lambda v: v.nan_to_num(1.0, 2.0, -2.0))


def _shape_probes(program: Program) -> Iterator[Probe]:
    sizes = dims(program)
    large = [group for group in groups(program) if min(sizes[group[0]]) > 2]
    for group in large[:_MOST_THRESHOLDS]:
        smaller = tuple(size - 1 for size in sizes[group[0]])
        yield group[0], partial(with_sizes, program, dict.fromkeys(group, smaller))
    if not large:
        yield "larger", partial(_larger, program)


def _larger(program: Program) -> Program | None:
    sizes = dims(program)
    for grow in (lambda size: size + 2, lambda size: size * 2):
        new = {dim: tuple(map(grow, old)) for dim, old in sizes.items()}
        for chosen in (new, {dim: each for dim, each in new.items() if dim.parameter is None}):
            if variant := _valid(partial(with_sizes, program, chosen), program):
                return variant
    return None


def _describe_shape(program: Program, fails: dict[Hashable, bool]) -> list[tuple[str | None, str]]:
    sizes, said = dims(program), list[tuple[str | None, str]]()
    for dim in (key for key in fails if isinstance(key, Dim) and not fails[key]):
        size, place = sizes[dim][0], _place(program, dim)
        said.append(("size", f"fails from {size} elements in {place}; passes at {size - 1}"))
    if fails.get("larger"):
        is_least = all(dim.dynamic or max(each) <= 1 for dim, each in sizes.items())
        said.append((None, "any shape" if is_least else "larger shapes fail too"))
    elif "larger" in fails and "empty" in survey(program).hazards:
        said.append(("shape", "needs an empty tensor"))
    elif "larger" in fails:
        said.append(("shape", "needs this shape; passes with every dim larger"))
    return said


def _place(program: Program, dim: Dim) -> str:
    if dim.parameter is not None:
        call = next(call for call in program.calls if call.name == dim.owner)
        return f"the {dim.parameter} of {call.operator}"
    names = [each.name for each in program.arguments]
    if dim.owner not in names:
        return f"dim {dim.axis} of a weight"
    at = names.index(dim.owner)
    which = f"the {_ORDINALS[at]} input" if at < len(_ORDINALS) else f"input {at + 1}"
    return f"dim {dim.axis} of {which}"


def _value_probes(program: Program) -> Iterator[Probe]:
    yield "values", partial(_other_values, program)
    varied = [each.name for each in program.inputs if plainness(each.value()).level > 1]
    if all(is_finite(value) for each in program.inputs for value in each.values):
        yield "ones", partial(map_values, program, varied, torch.ones_like)


def _other_values(program: Program) -> Program | None:
    """Ordinary random values. Integers that may be indices stay if eager rejects other ones."""
    generator = torch.Generator().manual_seed(0)

    def draw(value: torch.Tensor) -> torch.Tensor:
        drawn = torch.rand(value.shape, generator=generator)
        if value.dtype == torch.bool:
            return drawn < 0.5 if plainness(value).level > 1 else ~value
        return (drawn * 4 + 2 if value.numel() == 1 else drawn * 5 + 0.5).to(value.dtype)

    everything = [each.name for each in program.inputs]
    floats = [each.name for each in program.inputs if each.value().is_floating_point()]
    variants = (partial(map_values, program, names, draw) for names in (everything, floats))
    return next(filter(None, (_valid(build, program) for build in variants)), None)


def _listed(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)
