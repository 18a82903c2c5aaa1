"""tvm 0.27.0.post1: max_pool2d_with_indices gives dtype float32, expected int64

Project: tvm
Kind: limitation
Blame: BaseFXGraphImporter._max_pool2d_with_indices
Cause: The indices of a max pool are not computed: a float tensor stands in
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        a = torch.ops.aten.max_pool2d_with_indices.default(x, (1, 1))
        return a[1]


def get_inputs():
    return [torch.ones(1, 1, 1)]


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
