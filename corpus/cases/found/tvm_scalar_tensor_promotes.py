"""tvm 0.27.0.post1: minimum (float16, 0-dim, mixed dtypes) gives dtype float32, expected float16

Project: tvm
Kind: bug
Blame: BaseFXGraphImporter._promote_common_dtype
Cause: A 0-dim operand promotes as if it had dims
Known: https://github.com/apache/tvm/pull/20405
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return torch.minimum(x, y)


def get_inputs():
    return [torch.ones(1, dtype=torch.float16), torch.tensor(1.0)]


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
