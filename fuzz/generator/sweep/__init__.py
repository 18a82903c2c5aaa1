"""The sweep: rounds over every operator, module and optimiser. An index names one program."""

from __future__ import annotations

import warnings
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain, zip_longest
from typing import Any

import torch

from corpus.aten.call_trace import rejected
from corpus.errors import InputError
from corpus.program import Program
from corpus.program.eager import evaluate, tensors_in
from corpus.program.facts import facts
from corpus.tensors import dtype_name, is_plain
from fuzz.generator import grow, samples
from fuzz.generator.choices import SeededChoices, require
from fuzz.generator.settings import Settings, check_names
from fuzz.generator.sweep.steps import compiled_step
from fuzz.generator.sweep.variations import VARIATIONS, Context
from fuzz.generator.table import operator_name
from reducer.survey import survey

PLAIN, FLAT, INVALID = "plain", "flat", "invalid"
_TRIES, _PLAIN_ROUNDS = 4, 48
# A round takes one of these for each operator, which has them in an order of its own. The first
# list is soonest. A sample is too small to fill a vector, so much is also tried on a wide one.
_FLAT = (
    """float16+wide bfloat16+wide int8+wide uint8+wide int64 bool float64 mixed scalar extreme
    nonfinite wide strided in_place constant argument view_before+wide any_dtype+extreme+wide
    constant+argument""",
    """float16 bfloat16 int8 uint8 int16 int32 zero_dim empty channels_last out cast_after autocast
    sum_after+wide argument argument any_dtype+mixed scalar+any_dtype scalar+extreme
    any_dtype+constant any_dtype+argument any_dtype+strided+wide in_place+any_dtype
    any_dtype+nonfinite+wide any_dtype+cast_after+wide any_dtype+empty extreme+wide""",
)
# Each of these has a round to itself, since only programs of one kind share a compile.
_OTHER = """backward dynamic invalid any_dtype+invalid backward+argument dynamic+any_dtype invalid
    callers_autocast mixed+invalid write_between invalid view_before+dynamic backward+any_dtype
    invalid backward+wide invalid dynamic+backward invalid invalid invalid"""


def _rounds() -> list[tuple[str, int]]:
    """Each with how many of its kind came before."""
    flat = [FLAT] * sum(len(each.split()) for each in _FLAT)
    columns = ([PLAIN] * _PLAIN_ROUNDS, flat[::2], flat[1::2], _OTHER.split())
    kinds = [each for each in chain(*zip_longest(*columns)) if each]
    return [(kind, kinds[:at].count(kind)) for at, kind in enumerate(kinds)]


ROUNDS = _rounds()


@lru_cache(maxsize=8)
def _subjects(settings: Settings) -> list[Any]:
    if settings.language == "onnx":
        from fuzz.generator.sweep import node_tests  # it needs an extra

        found: list[Any] = node_tests.operators()
        known = [each.name for each in found]
    else:
        found = samples.operators()
        known = [*grow.operators(), *(each.name for each in found)]
        found = found if settings.ops else [*found, *samples.modules(), *samples.optimisers()]
    wanted = {*map(operator_name, settings.ops)}
    check_names("op", wanted, known)
    if lacking := wanted - {each.name for each in found}:
        raise InputError(f"there are no samples of {min(lacking)}. `fuzz run` can generate it")
    found = [each for each in found if each.name in wanted or not wanted]
    # Neighbours in the tables are alike, and so are their bugs.
    return SeededChoices("sweep").sample(found, len(found))


class Sweep:
    """It imports PyTorch's tests, which takes seconds."""

    def __init__(self, settings: Settings, seed: int, *, varies_first: bool = False) -> None:
        """`varies_first` is for a compiler whose own tests run the samples as they are."""
        self._subjects, self._seed = _subjects(settings), seed
        self._rounds = sorted(ROUNDS, key=lambda each: varies_first and each[0] == PLAIN)
        # The invalid samples are a part of any sweep, unless they are excluded by name.
        more = () if settings.features else ("errors",)
        self._settings = replace(settings, with_features=(*settings.with_features, *more))
        self._excluded = {*map(operator_name, settings.exclude_ops)}

    def __len__(self) -> int:
        return len(ROUNDS) * len(self._subjects)

    def program(self, index: int) -> Program | None:
        """None if that round has nothing for that operator."""
        round_, at = divmod(index, len(self._subjects))
        (kind, number), subject = self._rounds[round_], self._subjects[at]
        if kind == FLAT:
            order = SeededChoices(self._seed, at)
            lists = (each.split() for each in _FLAT)
            kind = [name for each in lists for name in order.sample(each, len(each))][number]
        context = Context(SeededChoices(self._seed, index), self._settings)
        for attempt in range(1 if kind == INVALID or (kind == PLAIN and number) else _TRIES):
            # A sample or a variation may not fit in any way, and eager has many words for that.
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                return self._admitted(self._made(subject, kind, number + attempt, context))
        if round_ == 0 and kind != PLAIN:  # every operator has its turn before any has two
            return self.program(self._rounds.index((PLAIN, 0)) * len(self._subjects) + at)
        return None

    def _made(self, subject: Any, kind: str, number: int, context: Context) -> Program:
        features, is_onnx = self._settings.allowed_features, self._settings.language == "onnx"
        if kind == PLAIN:
            return self._in_an_allowed_dtype(subject.samples[number].program(), context)
        require(INVALID not in kind or ("errors" in features and not is_onnx))
        if kind == INVALID:
            return subject.invalid[number].program(is_rejected=True)
        if "backward" in kind and getattr(subject, "optimiser", None):
            require("python" in features)
            return compiled_step(subject.optimiser, context.choices)
        changes = [VARIATIONS[name] for name in kind.split("+") if name != INVALID]
        require(all(each.feature in ("", *features) for each in changes))
        require(not is_onnx or all(each.fits_onnx for each in changes))
        changes.sort(key=lambda each: each.feature == "gradients")  # it trains what is left
        sample = context.choices.pick([each for each in subject.samples if each.is_ordinary])
        for each in (each for each in changes if each.of_a_sample):
            sample = each.change(sample, context)
        program = self._in_an_allowed_dtype(sample.program(), context)
        for each in (each for each in changes if not each.of_a_sample):
            program = each.change(program, context)
        return rejected(program) if INVALID in kind else program

    def _in_an_allowed_dtype(self, program: Program, context: Context) -> Program:
        is_allowed = "float32" in self._settings.allowed_dtypes
        return program if is_allowed else VARIATIONS["any_dtype"].change(program, context)

    def _admitted(self, program: Program) -> Program:
        if program.is_python:
            return program
        if program.is_onnx:
            from reducer.onnx.order import ONNX  # it needs an extra

            ONNX.hazards(program)  # it raises unless the model is valid
        settings, found = self._settings, survey(program)
        require(program.ops and program.outputs)
        require(self._excluded.isdisjoint(operator_name(each.op) for each in program.ops))
        hazards = found.hazards - ({"empty"} if program.is_rejected else set())
        require(hazards <= {*settings.allowed_features})
        require(not (program.trains and "nonfinite" in hazards))
        names = {dtype_name(each.dtype) for each in found.tensors.values()} - {"bool", "int64"}
        require(not settings.dtypes or names <= {*settings.dtypes})
        require("complex" not in settings.exclude_features or "complex" not in str(names))
        ran = evaluate(program)
        for each in tensors_in([*ran.values.values()]):
            require(each.layout == torch.strided and each.is_cpu)
            require(each.numel() <= settings.max_elements)
        require(all(is_plain(each.value()) for each in program.inputs))
        is_open = any(facts(each.op).undefined == "everything" for each in program.ops)
        require(program.is_onnx or is_open or not _leaves_memory_unwritten(program, ran.outputs))
        return program


def _leaves_memory_unwritten(program: Program, outputs: Any) -> bool:
    """As some of eager's kernels do for odd inputs. In this mode, new memory holds NaN."""
    torch._C._set_deterministic_algorithms(True, warn_only=True)
    try:
        filled = evaluate(program).outputs
    finally:
        torch._C._set_deterministic_algorithms(False)
    pairs = zip(tensors_in(outputs), tensors_in(filled), strict=True)
    return any((after.isnan() & ~before.isnan()).any() for before, after in pairs)
