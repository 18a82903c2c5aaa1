from dataclasses import dataclass

import torch


@dataclass
class Out:
    logits: torch.Tensor


class Model(torch.nn.Module):
    def forward(self, x):
        return Out(x.tanh())


def get_inputs():
    return [torch.ones(3)]
