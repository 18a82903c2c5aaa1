"""inductor 2.13.0+cpu: any op + ceil (int64, 0-dim, in place, write to the results) gives 4, expected 2

Project: torch.compile
Kind: bug
Blame: remove_noop_ops
Cause: A `ceil` of integers is removed, so the output shares memory with an input that the graph writes to
Seen: 2.13.0
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        x[0].mul_(1)
        return x.ceil()


def get_inputs():
    return [torch.ones(1, dtype=torch.int64)]


def write_to(*tensors):
    for step, t in enumerate(tensors, 1):
        if 0 not in t.stride():
            t.data.logical_not_() if t.dtype == torch.bool else t.data.add_(step)


def scenario(model, compiled):
    (x,) = get_inputs()
    out = compiled(x)
    write_to(out, x)
    return {"output 0": out}


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    reference = Model().eval()
    expected = scenario(reference, reference)["output 0"]
    actual = scenario(model, compiled)["output 0"]
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
