"""Eager's trigamma has nine right digits, and a compiler may have more."""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.polygamma(1, x)


def get_inputs():
    return [torch.ones(1, dtype=torch.float64)]
