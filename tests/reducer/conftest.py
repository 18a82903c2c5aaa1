"""Builds programs from functions, and judges them by what eager sees of their calls."""

import pytest
import torch

from corpus.aten.capture import capture
from corpus.case import Case
from corpus.program.eager import evaluate, execute


@pytest.fixture
def program_of():
    def build(function, *inputs, others=(), dynamic_shapes=None):
        module = function
        if not isinstance(function, torch.nn.Module):
            module = type("Model", (torch.nn.Module,), {"forward": staticmethod(function)})()
        return capture(Case(module.eval(), (inputs, *others), dynamic_shapes))

    return build


@pytest.fixture
def fault():
    """A predicate that holds when some call of `operator` gets arguments that `trips` accepts."""

    def build(operator, trips=lambda *args, **kwargs: True):
        def still_fails(program):
            hits = []

            def step(call, args, kwargs):
                hits.append(call.operator == operator and bool(trips(*args, **kwargs)))
                return execute(call, args, kwargs)

            for binding in range(program.bindings):
                evaluate(program, binding, step)
            return any(hits)

        return still_fails

    return build
