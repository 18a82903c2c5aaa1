"""tvm 0.27.0.post1: exponential gives random numbers with mean 0, expected 0.932989

Project: tvm
Kind: bug
Blame: ExportedProgramImporter._exponential
Cause: `exponential` is imported as zeros
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.ops.aten.exponential.default(x)


def get_inputs():
    return [torch.ones(6)]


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
    assert abs(actual.double().mean() - 0.932989) <= 0.47, actual.double().mean()
