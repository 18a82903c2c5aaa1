"""Shrinks a program for as long as a predicate holds."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from corpus.program import Program

__all__ = ["reduce"]


def reduce(program: Program, still_fails: Callable[[Program], bool]) -> Program:
    """The smallest program found for which `still_fails` is true.

    `program` is taken to fail. The predicate sees only programs that eager PyTorch runs, and none
    of them twice.
    """
    from reducer.driver import search  # on first use, as it imports torch

    return search(program, lambda batch: [still_fails(each) for each in batch]).program
