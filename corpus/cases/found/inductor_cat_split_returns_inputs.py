"""inductor 2.13.0+cpu: cat + split_with_sizes gives storage shared with input 0, expected not shared

Project: torch.compile
Kind: bug
Blame: post_grad.cat_splitwithsizes_replace
Cause: `cat` and then `split` are replaced by the inputs themselves, so the outputs share their memory
Ordinary: yes
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        a = torch.cat([x, y, z], 1).split_with_sizes((1, 1, 1), 1)
        return a[0], a[2]


def get_inputs():
    return [torch.ones(1, 1), torch.ones(1, 1), torch.ones(1, 1)]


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
