"""inductor 2.13.0+cpu: any op (0-dim, gradient, in place) gives shape (), expected (1,)

Project: torch.compile
Kind: bug
Seen: 2.13.0
Blame: graph_capture_wrappers.create_functionalized_fn
Cause: A written input that is returned is put at its output's index, which ignores the written inputs that come first in the graph's results
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        x *= 1
        a = x * 1
        y *= 1
        return a, y


def get_inputs():
    return [torch.ones(1), torch.tensor(1.0)]


training = True


def backward(*outputs):
    outputs = [out for out in outputs if out.requires_grad]
    incoming = [out.new_ones(()).expand(out.shape) for out in outputs]
    torch.autograd.backward(outputs, incoming)


def scenario(model, compiled):
    x, y = get_inputs()
    x.requires_grad_()
    given_x = x.clone()
    out = compiled(given_x, y)
    backward(out[0], out[1])
    return {"output 0": out[0]}


if __name__ == "__main__":
    # target: inductor

    model = Model()
    compiled = torch.compile(model)
    reference = Model()
    expected = scenario(reference, reference)["output 0"]
    actual = scenario(model, compiled)["output 0"]
    assert actual.shape == expected.shape, f"got {actual.shape}, expected {expected.shape}"
