"""Eager's formula for even spacing subtracts the ends, so an infinite one gives NaN."""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.trapezoid(x)


def get_inputs():
    return [torch.tensor([[[[-torch.inf]]]])]
