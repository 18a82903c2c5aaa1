"""inductor 2.13.0+cpu: div + slice + zero (int64, in place, rounding_mode=floor, step) crashes in run: RuntimeError: inductor_cpu_throw_if_integer_div_error

Project: torch.compile
Kind: bug
Blame: CppVecOverrides.floordiv
Cause: An integer division raises for lanes that a later write masks out
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        a = x.div(x, rounding_mode="floor")
        a[:1][::2].zero_()
        return a


def get_inputs():
    return [torch.ones(9, dtype=torch.int64)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    compiled(*get_inputs())
