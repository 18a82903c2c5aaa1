"""later_faults:trains: gradient of sin gives 1.0806047, expected 0.54030234"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.sin()


def get_inputs():
    return [torch.ones(1).requires_grad_()]


training = True


def backward(*outputs):
    outputs = [out for out in outputs if out.requires_grad]
    incoming = [out.new_ones(()).expand(out.shape) for out in outputs]
    torch.autograd.backward(outputs, incoming)


def scenario(model, compiled):
    (x,) = get_inputs()
    out = compiled(x)
    backward(out)
    return {"gradient of x": x.grad}


if __name__ == "__main__":
    # target: later_faults:trains
    import sys
    from torch.utils._pytree import tree_leaves

    model = Model()
    sys.path.insert(0, ".")
    from later_faults import trains as target
    compiled = target(model, tuple(get_inputs()), None)

    def call(*inputs):
        return [torch.as_tensor(out) for out in tree_leaves(compiled(*inputs))][0]

    reference = Model()
    expected = scenario(reference, reference)["gradient of x"]
    actual = scenario(model, call)["gradient of x"]
    torch.testing.assert_close(actual, expected, rtol=0, atol=3.8e-06, equal_nan=True)
