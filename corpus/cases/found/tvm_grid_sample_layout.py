"""tvm 0.27.0.post1: grid_sampler gives shape (1, 1, 1, 2), expected (1, 1, 1, 1)

Project: tvm
Kind: bug
Blame: ExportedProgramImporter._grid_sampler_2d
Cause: The grid is passed on with its coordinates last, where the op takes them second
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return torch.grid_sampler(x, y, 0, 0, False)


def get_inputs():
    return [torch.ones(1, 1, 1, 1), torch.ones(1, 1, 1, 2)]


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
    assert actual.shape == expected.shape, f"got {actual.shape}, expected {expected.shape}"
