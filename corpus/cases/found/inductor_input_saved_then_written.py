"""inductor 2.13.0+cpu: abs (gradient, in place) crashes in run: RuntimeError: one of the variables needed for gradient computation has been modified by an inplace operation: [torch...

Project: torch.compile
Kind: bug
Blame: AOTAutograd: keep_inference_input_mutations
Cause: An input that the graph writes to is saved for the backward pass as it is, and not as a copy
Seen: 2.13.0
Ordinary: yes
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        x.abs_()
        return x


def get_inputs():
    return [torch.ones(1)]


training = True


def backward(*outputs):
    outputs = [out for out in outputs if out.requires_grad]
    incoming = [out.new_ones(()).expand(out.shape) for out in outputs]
    torch.autograd.backward(outputs, incoming)


def scenario(model, compiled):
    (x,) = get_inputs()
    x.requires_grad_()
    given_x = x.clone()
    out = compiled(given_x)
    backward(out)
    return {}


if __name__ == "__main__":
    # target: inductor

    model = Model()
    compiled = torch.compile(model)
    scenario(model, compiled)
