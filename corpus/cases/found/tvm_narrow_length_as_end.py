"""tvm 0.27.0.post1: narrow gives shape (0,), expected (1,)

Project: tvm
Kind: bug
Blame: ExportedProgramImporter._narrow
Cause: `narrow` passes its length on as the end, and as an FX node if it is dynamic
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.narrow(0, 1, 1)


def get_inputs():
    return [torch.ones(2)]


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
