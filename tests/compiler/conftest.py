import pytest
import torch

import compiler


def copy_of(tensor):
    if not isinstance(tensor, torch.Tensor):
        return tensor
    storage = tensor.untyped_storage().clone()
    return tensor.new_empty(0).set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())


@pytest.fixture(autouse=True)
def seeded_and_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture
def agrees():
    """Compiles for the first inputs, and compares results and written inputs with eager on all."""

    def check(function, *calls, dynamic_shapes=None, tolerance=None, **options):
        compiled = compiler.compile(function, calls[0], dynamic_shapes, **options)
        for inputs in calls:
            ours, theirs = [copy_of(x) for x in inputs], [copy_of(x) for x in inputs]
            results = compiled(*ours), function(*theirs)
            torch.testing.assert_close(*results, equal_nan=True, rtol=tolerance, atol=tolerance)
            torch.testing.assert_close(ours, theirs, equal_nan=True)
        return compiled

    return check
