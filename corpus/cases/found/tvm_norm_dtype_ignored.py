"""tvm 0.27.0.post1: linalg_vector_norm (float16, dtype, ord) gives dtype float16, expected float32

Project: tvm
Kind: bug
Blame: BaseFXGraphImporter._norm
Cause: The `dtype` of `vector_norm` is ignored
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        a = torch.linalg.vector_norm(x, ord=1, dtype=torch.float32)
        return a


def get_inputs():
    return [torch.ones(1, dtype=torch.float16)]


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
