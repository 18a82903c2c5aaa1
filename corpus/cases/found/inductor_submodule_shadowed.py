"""inductor 2.13.0+cpu: submodule (other submodule) gives 1.3132616, expected 0.7310586

Project: torch.compile
Kind: doubtful
Blame: Dynamo: guards
Cause: No guard sees a submodule being shadowed in the instance's `__dict__`
Scripted: `other submodule` in `corpus/printer/changes.py`
Seen: 2.13.0
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.act = torch.nn.Softplus()

    def forward(self, x):
        a = self.act(x)
        return a


def get_inputs():
    return [torch.ones(1)]


def scenario(model, compiled):
    (x,) = get_inputs()
    out = compiled(x)
    (x_2,) = get_inputs()
    vars(model)["act"] = torch.nn.Sigmoid()
    out_2 = compiled(x_2)
    return {"output 0 in call 2": out_2}


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    reference = Model().eval()
    expected = scenario(reference, reference)["output 0 in call 2"]
    actual = scenario(model, compiled)["output 0 in call 2"]
    torch.testing.assert_close(actual, expected, rtol=0, atol=4.1e-06, equal_nan=True)
