"""tvm 0.27.0.post1: avg_pool2d (divisor_override) gives 1.0, expected 8.0

Project: tvm
Kind: limitation
Blame: BaseFXGraphImporter._avg_pool2d
Cause: `divisor_override` is ignored
Seen: 0.27.0.post1
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        return F.avg_pool2d(x, (2, 4), divisor_override=1)


def get_inputs():
    return [torch.ones(1, 2, 4)]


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
    torch.testing.assert_close(actual, expected, rtol=0, atol=1.9e-05, equal_nan=True)
