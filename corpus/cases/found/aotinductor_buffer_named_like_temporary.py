"""aotinductor 2.13.0+cpu: conv2d (weights) crashes in build: CppCompileError: conflicting declaration ‘torch::aot_inductor::RAIIAtenTensorHandle buf1’

Project: aotinductor
Kind: bug
Blame: GraphLowering.allocate_non_dup_const_name
Cause: A buffer of the model that is called `buf1` clashes with a generated name
Seen: 2.16.0
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("buf", torch.ones(1, 1, 1, 1))
        self.register_buffer("buf1", torch.ones(1, 1, 1, 1))

    def forward(self, x):
        return F.conv2d(F.conv2d(x, self.buf), self.buf1)


def get_inputs():
    return [torch.ones(1, 1, 1)]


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
