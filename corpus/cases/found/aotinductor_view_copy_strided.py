"""aotinductor 2.16.0: view_copy (strided) crashes in build: ValueError: Cannot view a tensor with shape torch.Size([2, 2]) and strides (1, 2) as a tensor with shape (4,)!

Project: torch.compile
Kind: bug
Blame: decomposition.view_copy_default
Cause: `view_copy` becomes a view and then a copy, though the input's strides allow no such view
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.view_copy(x, (-1,))


def get_inputs():
    return [torch.ones(2, 2).t()]


if __name__ == "__main__":
    # target: aotinductor
    import tempfile
    import torch._inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    with tempfile.TemporaryDirectory() as folder:
        path = folder + "/model.pt2"
        torch._inductor.aoti_compile_and_package(exported, package_path=path)
        compiled = torch._inductor.aoti_load_package(path)

    compiled(*get_inputs())
