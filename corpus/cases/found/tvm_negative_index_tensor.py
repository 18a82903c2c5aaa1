"""tvm 0.27.0.post1: index (negative index) gives 0.0, expected 1.0

Project: tvm
Kind: bug
Blame: BaseFXGraphImporter._index_tensor
Cause: Negative indices, of a tensor or of `select`, go to a `take` that does not wrap them
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i):
        return x[i]


def get_inputs():
    return [torch.ones(1), torch.tensor([-1])]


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
    torch.testing.assert_close(actual, expected, rtol=0, atol=2.4e-07, equal_nan=True)
