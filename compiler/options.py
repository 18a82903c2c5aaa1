"""The settings of one compilation."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from compiler.machine import Machine, foreign, host

GRAPH_PASSES = (
    "bind_parameters",
    "simplify",
    "eliminate_common",
    "combine_matmuls",
    "pack_weights",
    "fold_constants",
)
KERNEL_PASSES = (
    "fuse_elementwise",
    "fuse_reductions",
    "fuse_epilogues",
    "reshape_loops",
    "reuse_buffers",
    "vectorize",
)
PASSES = GRAPH_PASSES + KERNEL_PASSES


def pass_names(given: str | Iterable[str]) -> frozenset[str]:
    return frozenset([given] if isinstance(given, str) else given)


@dataclass(frozen=True)
class Options:
    opt_level: int = 2
    disable: frozenset[str] = frozenset()
    checked: bool = False
    threads: int | None = None
    vector_bits: int = 512
    triple: str = ""

    def __post_init__(self) -> None:
        if unknown := sorted(self.disable - set(PASSES)):
            raise ValueError(f"no pass is named {unknown[0]!r}; choose from {', '.join(PASSES)}")
        if self.opt_level not in (0, 1, 2, 3):
            raise ValueError(f"opt_level is {self.opt_level!r}; it must be 0, 1, 2 or 3")
        if self.threads is not None and self.threads < 1:
            raise ValueError(f"threads is {self.threads}; it must be at least 1")
        if self.vector_bits not in (128, 256, 512):
            raise ValueError(f"vector_bits is {self.vector_bits!r}; it must be 128, 256 or 512")

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """From the keyword arguments of `compile`."""
        return cls(**{**keywords, "disable": pass_names(keywords.get("disable", ()))})

    def runs(self, name: str) -> bool:
        return name not in self.disable

    @property
    def machine(self) -> Machine:
        return foreign(self.triple) if self.triple else host(self.vector_bits)
