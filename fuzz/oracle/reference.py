"""What the judge may ask about the eager run of a case, a scenario or a script."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    from fuzz.oracle.envelope import Envelope
    from fuzz.oracle.layout import Promises
    from fuzz.oracle.observations import Name, Observations
    from fuzz.oracle.shake import Shake
    from fuzz.targets.target import Target

T = TypeVar("T")


class Reference(Protocol):
    """Its methods raise `InputError`, with the reason, if the run cannot be repeated that way."""

    @property
    def target(self) -> Target:
        """The compiler that the run is compared with, for what that declares."""

    @property
    def is_cheap(self) -> bool:
        """Whether it is worth recording only to measure an error."""

    def with_envelope(self, names: Sequence[Name], work: Callable[[Envelope], T]) -> T:
        """Record the ops behind these observations. `work` may run in another process."""

    def rerun(self, mode: Shake | Promises) -> Observations:
        """The same run under that mode, with the compiled calls `within` it."""
