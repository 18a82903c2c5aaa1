"""A batched product of int8 matrices should be int8. pytorch/pytorch#191308."""

import torch
from torch import compile as speed_up


class Scores:
    def __init__(self):
        self.product = speed_up(lambda a, b: (a @ b, a.sum()), fullgraph=True, dynamic=False)


queries, keys = torch.ones(1, 1, 2, dtype=torch.int8), torch.ones(1, 2, 2, dtype=torch.int8)
scores, _ = Scores().product(queries, keys)
assert scores.dtype == (queries @ keys).dtype, scores.dtype
