"""inductor 2.13.0+cpu: gradient of dropout mask gives False, expected True

Project: torch.compile
Kind: bug
Blame: partitioners: activation_memory_budget
Cause: Under a memory budget, dropout is drawn again in the backward pass, with another mask
Ordinary: yes
Seen: 2.16.0
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        a = F.dropout(x.exp(), 0.5)
        return a


def get_inputs():
    return [torch.ones(2).requires_grad_()]


training = True


def backward(*outputs):
    outputs = [out for out in outputs if out.requires_grad]
    incoming = [out.new_ones(()).expand(out.shape) for out in outputs]
    torch.autograd.backward(outputs, incoming)


def scenario(model, compiled):
    torch.manual_seed(0)
    (x,) = get_inputs()
    out = compiled(x)
    backward(out)
    return {"gradient of x against dropout's mask": None if x.grad is None else (x.grad != 0) == (out != 0)}


if __name__ == "__main__":
    # target: inductor,switches=half_memory
    import torch._functorch.config
    import torch._inductor.config

    model = Model()
    torch._functorch.config.activation_memory_budget = 0.5
    torch._inductor.config.fallback_random = True
    compiled = torch.compile(model)
    reference = Model()
    expected = scenario(reference, reference)["gradient of x against dropout's mask"]
    actual = scenario(model, compiled)["gradient of x against dropout's mask"]
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
