"""tvm 0.27.0.post1: batch_norm (float16) gives dtype float32, expected float16

Project: tvm
Kind: doubtful
Blame: ExportedProgramImporter._batch_norm
Cause: Batch norm of float16 gives float32, which its decomposition may intend
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        a = F.batch_norm(x, y, z, None, None, momentum=1, eps=1)
        return a


def get_inputs():
    return [
        torch.ones(1, 1, dtype=torch.float16),
        torch.ones(1, dtype=torch.float16),
        torch.ones(1, dtype=torch.float16),
    ]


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
    assert actual.dtype == expected.dtype, f"got {actual.dtype}, expected {expected.dtype}"
