"""inductor 2.13.0+cpu: any op (in cond, number argument, other number) crashes in import: AssertionError: lift_tracked_freevar_to_input should not be called on root SubgraphTracer

Project: torch.compile
Kind: bug
Blame: SubgraphTracer.lift_tracked_freevar_to_input
Cause: A branch of `cond` that reads a Python number fails once that number has become a dynamic float
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, number):
        def body(x):
            a = x * number
            return a

        a = torch.cond(x.max() > 0.25, lambda t: body(-t) + 1, lambda t: body(t) - 1, (x,))
        return a


def get_inputs():
    return [torch.ones(1), 1]


def scenario(model, compiled):
    x, number = get_inputs()
    out = compiled(x, number)
    x_2, number_2 = get_inputs()
    out_2 = compiled(x_2, 3)
    x_3, number_3 = get_inputs()
    out_3 = compiled(x_3, 1.0)
    return {}


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    scenario(model, compiled)
