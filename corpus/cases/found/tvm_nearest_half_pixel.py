"""tvm 0.27.0.post1: upsample_nearest2d gives 1.0, expected 0.0

Project: tvm
Kind: bug
Blame: ExportedProgramImporter._upsample_impl
Cause: Nearest interpolation reads at pixel centres, where PyTorch rounds down
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        return F.interpolate(x, size=(1, 1))


def get_inputs():
    return [torch.tensor([[[[0.0], [1.0], [2.0]]]])]


if __name__ == "__main__":
    # target: tvm
    import tvm
    from tvm import relax
    from tvm.relax.frontend.torch import from_exported_program

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    mod = from_exported_program(exported)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.tensor(t.numpy()) for t in inputs])
        return [torch.from_dlpack(t) for t in out]

    expected = model(*get_inputs())
    actual = compiled(*get_inputs())[0]
    torch.testing.assert_close(actual, expected, rtol=0, atol=2.8e-45, equal_nan=True)
