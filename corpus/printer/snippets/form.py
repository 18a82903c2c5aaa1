"""The Python that a call in the namespace `python` stands for.

Each snippet works on one float tensor, `$a`, and leaves it with its shape and dtype. `$x` is an
input, which no compiler has rounded, so that a branch on it has one right way.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Snippet:
    lines: str  # an expression, or statements that assign to `$a`
    feature: str = "python"
    members: str = ""  # of the model, as `__init__` sets them
    defines: str = ""  # at the top of the file
    watched: str = ""  # the member that it changes
    trains: bool = False  # it only matters to a backward pass

    @property
    def is_expression(self) -> bool:
        return self.lines.startswith("=")
