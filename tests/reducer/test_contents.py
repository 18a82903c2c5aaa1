import pytest
import torch

from reducer.contents import SMALL, plainness


@pytest.mark.parametrize("dtype", [torch.uint16, torch.uint32, torch.uint64, torch.float32])
def test_a_long_tensor_costs_its_elements_that_are_not_zero(dtype):
    assert plainness(torch.tensor([5, 0, 7] * SMALL).to(dtype)).cost == 2 * SMALL
