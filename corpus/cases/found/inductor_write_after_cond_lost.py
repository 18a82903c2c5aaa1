"""inductor 2.13.0+cpu: running total + any op + counter (in cond) gives nan, expected 0.0

Project: torch.compile
Kind: bug
Blame: Dynamo: side effects
Cause: After a `cond`, an update of a module's counter is not seen by the next read, if another attribute was set before
Seen: 2.13.0
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.total = 0
        self.count = 0

    def forward(self, x):
        a = x
        self.total = self.total + a.detach().sum()
        def body(a):
            b = a * 1
            return b

        b = torch.cond(x.max() > 0.25, lambda t: body(-t) + 1, lambda t: body(t) - 1, (a,))
        c = b
        self.count += 1
        c = c / self.count
        return c


def get_inputs():
    return [torch.ones(1)]


def scenario(model, compiled):
    (x,) = get_inputs()
    out = compiled(x)
    return {"output 0": out}


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    reference = Model().eval()
    expected = scenario(reference, reference)["output 0"]
    actual = scenario(model, compiled)["output 0"]
    torch.testing.assert_close(actual, expected, rtol=0, atol=2.8e-45, equal_nan=True)
