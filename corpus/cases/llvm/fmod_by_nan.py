"""LLVM took the remainder of a cast integer to be no NaN, and dropped the store."""
import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.fmod(torch.nan)


def get_inputs():
    return [torch.tensor([1, 7, -3])]
