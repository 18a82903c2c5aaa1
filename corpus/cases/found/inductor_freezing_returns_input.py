"""inductor 2.16.0: conv2d + cat gives storage shared with input 1, expected not shared

Project: torch.compile
Kind: bug
Blame: Inductor's freezing
Cause: Beside a convolution, a copy of an input is removed although it is returned
Seen: 2.16.0
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y):
        a = F.conv2d(x, y)
        return torch.cat([y]), a


def get_inputs():
    return [torch.ones(1, 1, 1), torch.ones(1, 1, 1, 1)]


if __name__ == "__main__":
    # target: inductor,freezing=on
    import torch._inductor.config
    from torch.utils._pytree import tree_leaves

    def seeded(make):
        torch.manual_seed(0)
        return make()

    torch.set_grad_enabled(False)
    model = Model().eval()
    torch._inductor.config.freezing = True
    compiled = torch.compile(model)

    def look(model, function):
        inputs = seeded(lambda: get_inputs())
        out = function(*inputs)
        a, b = tree_leaves(out)[0], inputs[1]
        return a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr(), a.data_ptr() == b.data_ptr()

    reference = Model().eval()
    expected, actual = look(reference, reference), look(model, compiled)
    assert repr(actual) == repr(expected), (actual, expected)
