"""One vector lane of a product overflowed while another held a zero, which gave NaN."""
import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.prod()


def get_inputs():
    return [torch.tensor([0.0, 1e30] + [1.0] * 15 + [1e30])]
