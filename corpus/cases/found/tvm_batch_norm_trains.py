"""tvm 0.27.0.post1: batch_norm gives 0.0, expected 0.70710677

Project: tvm
Kind: doubtful
Blame: ExportedProgramImporter._batch_norm
Cause: Without decompositions, batch norm in inference uses the batch's statistics
Seen: 0.27.0.post1
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        a = F.batch_norm(x, y, z, None, None, momentum=1, eps=1)
        return a


def get_inputs():
    return [torch.ones(1, 1), torch.zeros(1), torch.ones(1)]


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
    torch.testing.assert_close(actual, expected, rtol=0, atol=3e-06, equal_nan=True)
