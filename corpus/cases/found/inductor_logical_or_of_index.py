"""inductor 2.13.0+cpu: arange + logical_or (int64, mixed dtypes, scalar) crashes in build: CppCompileError: ‘struct at::vec::CPU_CAPABILITY::Vectorized<bool>’ has no member named ‘...

Project: torch.compile
Kind: bug
Blame: CppVecOverrides.index_expr
Cause: An index expression cast to bool becomes a vector that is no mask
Seen: 2.13.0
Needs: AVX2
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.logical_or(x, torch.arange(2))


def get_inputs():
    return [torch.ones(2)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    compiled(*get_inputs())
