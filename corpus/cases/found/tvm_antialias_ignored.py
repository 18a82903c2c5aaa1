"""tvm 0.27.0.post1: _upsample_bilinear2d_aa gives 1.75, expected 1.625

Project: tvm
Kind: limitation
Blame: ExportedProgramImporter._upsample_bilinear2d_aa
Cause: Antialiasing is left out
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        a = torch.ops.aten._upsample_bilinear2d_aa.default(x, (1, 2), False)
        return a


def get_inputs():
    return [torch.tensor([[[[0.0, 1.0, 2.0]]]])]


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
    torch.testing.assert_close(actual, expected, rtol=0, atol=0.00024, equal_nan=True)
