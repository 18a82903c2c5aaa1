"""tvm 0.27.0.post1: view + relu (in place) gives -1.0, expected 0.0

Project: tvm
Kind: limitation
Blame: ExportedProgramImporter.from_exported_program
Cause: Without decompositions, a write through a view does not reach its base
Seen: 0.27.0.post1
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        F.relu_(x.view(-1))
        return x


def get_inputs():
    return [torch.tensor([-1.0])]


if __name__ == "__main__":
    # target: tvm,decompose=off
    import tvm
    from tvm import relax
    from tvm.relax.frontend.torch import from_exported_program

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    mod = from_exported_program(exported, run_ep_decomposition=False)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.tensor(t.numpy()) for t in inputs])
        return [torch.from_dlpack(t) for t in out]

    expected = model(*get_inputs())
    actual = compiled(*get_inputs())[0]
    torch.testing.assert_close(actual, expected, rtol=0, atol=2.8e-45, equal_nan=True)
