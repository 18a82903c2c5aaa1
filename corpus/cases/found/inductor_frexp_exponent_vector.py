"""inductor 2.16.0: frexp + add (float64, mixed dtypes) crashes in build: CppCompileError: no matching function for call to ...

Project: torch.compile
Kind: bug
Blame: CppVecOverrides.frexp
Cause: The vector of exponents of float64 has a type that the next op does not take
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return x.frexp()[1] + y


def get_inputs():
    return [torch.ones(4, dtype=torch.float64), torch.ones(1)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    compiled(*get_inputs())
