"""The callable that `compile` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from compiler import pipeline
from compiler.errors import ShapeError, UnsupportedError
from compiler.frontend.doors import Door
from compiler.frontend.signature import Imported, Symbols
from compiler.frontend.torch_internals import flatten
from compiler.ir.graph import STORED
from compiler.ir.value import Value
from compiler.options import Options
from compiler.runtime.executable import Executable
from compiler.runtime.tensors import byte_range, is_plain_memory

_MOST_VARIANTS = 8


@dataclass(frozen=True)
class _Variant:
    imported: Imported
    executable: Executable | None  # none for another system

    @cached_property
    def stored(self) -> list[Value]:
        """The values that lie in the caller's memory."""
        return [v for v in self.imported.graph.values if v.op in STORED and v.op != "random"]


class CompiledFunction:
    """Calls native code. Inputs that the code was not built for get a variant of their own."""

    def __init__(self, door: Door, examples: tuple[Any, ...], options: Options) -> None:
        self._door, self._options = door, options
        flat, self._structure = flatten(examples)
        self._is_flat = all(isinstance(x, torch.Tensor) for x in examples)
        self._types = [(x.dtype, x.shape) if isinstance(x, torch.Tensor) else None for x in flat]
        self._variants: list[_Variant] = []
        self.compilations = 0
        self._compile_for(flat)

    def __call__(self, *args: Any) -> Any:
        inputs = self._checked(args)
        variant, symbols = self._variant_for(inputs)
        if variant.executable is None:
            raise UnsupportedError(f"code for {self._options.triple} cannot run in this process")
        written = self._written(variant, inputs)
        results = variant.executable.run(inputs, symbols)
        if written:
            torch.autograd.graph.increment_version(written)
        return variant.imported.assemble(inputs, results, symbols)

    def text(self, stage: str) -> str:
        """The newest variant, as it is after `stage`."""
        return pipeline.text_after(stage, self._variants[0].imported.graph, self._options)

    def _compile_for(self, inputs: Sequence[Any]) -> _Variant:
        imported = self._door.load(inputs)
        lowered = pipeline.lower(imported.graph, self._options)
        requirements = imported.assumptions.requirements
        executable = None
        if not self._options.triple:
            executable = Executable(lowered.plan, lowered.module, requirements, self._options)
        self._variants = [_Variant(imported, executable), *self._variants[: _MOST_VARIANTS - 1]]
        self.compilations += 1
        return self._variants[0]

    def _variant_for(self, inputs: Sequence[Any]) -> tuple[_Variant, Symbols]:
        for variant in self._variants:
            if (symbols := variant.imported.bind(inputs)) is not None:
                return variant, symbols
        variant = self._compile_for(inputs)
        return variant, dict(variant.imported.assumptions.examples)

    def _checked(self, args: tuple[Any, ...]) -> Sequence[Any]:
        inputs, structure = (args, self._structure) if self._is_flat else flatten(args)
        if len(inputs) != len(self._types) or structure != self._structure:
            raise ShapeError(f"expected {len(self._types)} inputs, nested as the examples were")
        for number, (x, expected) in enumerate(zip(inputs, self._types, strict=True)):
            if expected is None:
                continue
            dtype, shape = expected
            if not isinstance(x, torch.Tensor) or x.dtype != dtype:
                found = x.dtype if isinstance(x, torch.Tensor) else type(x).__name__
                raise ShapeError(f"input {number} is {found}, expected a tensor of {dtype}")
            if not is_plain_memory(x):
                raise ShapeError(f"input {number} must be a dense tensor on the CPU")
            if x.shape != shape:
                dynamic = self._door.dynamic[number]
                wanted = ["any" if dim in dynamic else size for dim, size in enumerate(shape)]
                pairs = zip(wanted, x.shape, strict=False)
                if x.ndim != len(shape) or any(a not in ("any", b) for a, b in pairs):
                    shown = ", ".join(map(str, wanted))
                    raise ShapeError(
                        f"input {number} has shape {list(x.shape)}, expected [{shown}]"
                    )
        return inputs

    def _written(self, variant: _Variant, inputs: Sequence[Any]) -> list[torch.Tensor]:
        """The inputs that the call writes. The graph took each to have memory of its own."""
        graph = variant.imported.graph
        if not graph.updates:
            return []
        tensors = {
            v: inputs[v.attr.source] if v.op == "input" else v.attr.source for v in variant.stored
        }
        targets = {target for target, _ in graph.updates}
        spans = [(span, v) for v, tensor in tensors.items() if (span := byte_range(tensor))]
        reaching: list[tuple[range, Value]] = []
        for span, value in sorted(spans, key=lambda pair: pair[0].start):
            reaching = [pair for pair in reaching if pair[0].stop > span.start]
            for _, other in reaching:
                if value in targets or other in targets:
                    names = f"{other.attr.name} and {value.attr.name}"
                    raise UnsupportedError(f"{names} share memory, and the program writes to it")
            reaching.append((span, value))
        return [tensors[target] for target, _ in graph.updates if target.op == "input"]
