"""LLVM merged two roundings into a call to __truncdfhf2, which no library provides."""
import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.var().tanh()


def get_inputs():
    return [torch.tensor([1.0, 2.5], dtype=torch.float16)]
