"""tvm 0.27.0.post1: cross_entropy_loss (float32, mixed dtypes, reduction) gives shape (), expected (1,)

Project: tvm
Kind: bug
Blame: ExportedProgramImporter._cross_entropy_default
Cause: Without decompositions, `cross_entropy` ignores `reduction`
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y):
        return F.cross_entropy(x, y, reduction="none")


def get_inputs():
    return [torch.ones(1, 1), torch.zeros(1, dtype=torch.int64)]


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
    assert actual.shape == expected.shape, f"got {actual.shape}, expected {expected.shape}"
