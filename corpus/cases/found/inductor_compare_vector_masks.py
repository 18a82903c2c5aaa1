"""inductor 2.13.0+cpu: eq + lt (int8, scalar) crashes in build: CppCompileError: no match for ‘operator<’ (operand types are ‘at::vec::CPU_CAPABILITY::VecMask<signed char, 1>’ and ...

Project: torch.compile
Kind: bug
Blame: CppVecOverrides.lt
Cause: A vector mask has no `<`
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return (x == y) < False


def get_inputs():
    return [torch.ones(1, dtype=torch.int8), torch.ones(2, dtype=torch.int8)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    compiled(*get_inputs())
