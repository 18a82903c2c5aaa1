"""What a test case is, and how it is read, printed and stored."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpus.program import Program

__all__ = ["Program"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the store of findings opens without importing torch.
    if name in __all__:
        return getattr(import_module("corpus.program"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
