"""tvm 0.27.0.post1: upsample_bilinear2d gives 2.5, expected 1.5

Project: tvm
Kind: bug
Blame: ExportedProgramImporter._upsample_impl
Cause: Bilinear interpolation takes its scale from the sizes, not from `scale_factor`
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        a = F.interpolate(x, scale_factor=(0.5, 0.5), mode="bilinear")
        return a


def get_inputs():
    return [torch.arange(6).float().reshape(1, 1, 3, 2)]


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
    torch.testing.assert_close(actual, expected, rtol=0, atol=3.5e-05, equal_nan=True)
