"""inductor 2.16.0: mul (scalar) gives storage shared with input 0, expected not shared

Project: torch.compile
Kind: bug
Blame: joint_graph.remove_no_ops
Cause: `x * 1` and `x + 0` are replaced by the input, so a write to the output changes it
Seen: 2.16.0
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x * 1


def get_inputs():
    return [torch.ones(1)]


if __name__ == "__main__":
    # target: inductor
    from torch.utils._pytree import tree_leaves

    def seeded(make):
        torch.manual_seed(0)
        return make()

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)

    def look(model, function):
        inputs = seeded(lambda: get_inputs())
        out = function(*inputs)
        a, b = tree_leaves(out)[0], inputs[0]
        return a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr(), a.data_ptr() == b.data_ptr()

    reference = Model().eval()
    expected, actual = look(reference, reference), look(model, compiled)
    assert repr(actual) == repr(expected), (actual, expected)
