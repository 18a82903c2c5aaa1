"""An empty product follows autocast, also in a program whose aliases are tracked."""
import torch


class Model(torch.nn.Module):
    def forward(self, x, a, b):
        x.add_(1)
        with torch.autocast("cpu", dtype=torch.float16):
            return torch.einsum("abc,ica->ba", a, b)


def get_inputs():
    return [torch.ones(1), torch.zeros(0, 1, 2), torch.zeros(1, 2, 0)]
