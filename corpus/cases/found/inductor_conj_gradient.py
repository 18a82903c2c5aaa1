"""inductor 2.13.0+cpu: complex + conj (complex64, gradient) crashes in run: RuntimeError: view_as_real doesn't work on unresolved conjugated tensors. To resolve the conjugate ...

Project: torch.compile
Kind: bug
Cause: The backward pass of `complex` calls `view_as_real` on a gradient that is lazily conjugated
Blame: Inductor: fallback of view_as_real
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.ops.aten.conj.default(torch.complex(x, x))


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
    return {}


if __name__ == "__main__":
    # target: inductor

    model = Model()
    compiled = torch.compile(model)
    scenario(model, compiled)
