"""Plays a scenario in eager PyTorch."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch

from corpus.aten.plain_flow import plain_control_flow
from corpus.case import SEED, Scenario
from corpus.device import placed, seed
from corpus.errors import InvalidProgramError, summary

Watcher = Callable[[Callable[..., Any]], Callable[..., Any]]


@contextmanager
def staged(scenario: Scenario) -> Iterator[None]:
    """The state that a scenario starts from. What it changes of that is put back."""
    dtype = torch.get_default_dtype()
    try:
        with (
            placed(scenario.device),
            torch.set_grad_enabled(scenario.trains),
            warnings.catch_warnings(action="ignore"),
        ):
            seed(scenario.device, SEED)
            yield
    finally:
        torch.set_default_dtype(dtype)


def in_eager(
    scenario: Scenario,
    watch: Watcher = lambda module: module,
    *,
    plainly: bool = True,
    mode: Any = None,
) -> dict[str, Any]:
    """`plainly` runs `cond` and its kin as the Python that defines them, without Dynamo."""
    module = scenario.new_module()
    flow = plain_control_flow() if plainly and scenario.has_control_flow else nullcontext()
    try:
        with staged(scenario), flow, mode or nullcontext():
            return dict(scenario.play(module, watch(module)))
    except Exception as error:
        raise InvalidProgramError(
            f"eager PyTorch rejects the scenario: {summary(error)}"
        ) from error
