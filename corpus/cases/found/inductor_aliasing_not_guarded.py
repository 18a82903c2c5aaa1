"""inductor 2.13.0+cpu: any op (in place, other aliasing) gives 2.0, expected 1.0

Project: torch.compile
Kind: bug
Blame: AOTAutograd: guards on overlap
Cause: A graph that was built for separate inputs runs again when they share memory and one is written
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        a = x * 1
        y *= 2
        return a


def get_inputs():
    return [torch.ones(1), torch.ones(1)]


def scenario(model, compiled):
    x, y = get_inputs()
    out = compiled(x, y)
    x_2, y_2 = get_inputs()
    given_y_2 = x_2[...]
    out_2 = compiled(x_2, given_y_2)
    return {"output 0 in call 2": out_2}


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    reference = Model().eval()
    expected = scenario(reference, reference)["output 0 in call 2"]
    actual = scenario(model, compiled)["output 0 in call 2"]
    torch.testing.assert_close(actual, expected, rtol=0, atol=2.4e-07, equal_nan=True)
