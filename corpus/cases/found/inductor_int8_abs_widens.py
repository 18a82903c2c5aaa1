"""inductor 2.13.0+cpu: abs + where + amin (int8) crashes in build: CppCompileError: no matching function for call to ‘min_propagate_nan(int8_t&, int&)’

Project: torch.compile
Kind: bug
Blame: CppOverrides.abs
Cause: `abs` of int8 becomes a C++ `int`, which a reduction does not take
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, mask):
        return torch.where(mask, x, x.abs()).amin(0)


def get_inputs():
    return [torch.ones(8, 2, dtype=torch.int8), torch.ones(8, 2, dtype=torch.bool)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    compiled(*get_inputs())
