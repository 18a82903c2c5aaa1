"""inductor 2.13.0+cpu: ge + slice + add (bool, in place) crashes in build: CppCompileError: operands to ‘?:’ have different types ‘at::vec::CPU_CAPABILITY::VecMask<int, 1>’ and ‘at...

Project: torch.compile
Kind: bug
Blame: CppVecOverrides.masked
Cause: Vector masks of two element types meet in a select or in `<`, and are not brought to one
Seen: 2.13.0
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y, mask):
        a = x >= y
        a[:1].add_(mask)
        return a


def get_inputs():
    return [torch.ones(2, 2), torch.ones(2, 2), torch.ones(2, dtype=torch.bool)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    compiled(*get_inputs())
