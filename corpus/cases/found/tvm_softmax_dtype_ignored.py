"""tvm 0.27.0.post1: softmax (float16, dtype) gives dtype float16, expected float32

Project: tvm
Kind: bug
Blame: BaseFXGraphImporter._softmax
Cause: The `dtype` argument is ignored by `softmax`, `vector_norm`, `linspace`, `ones_like` and `zeros_like`
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.softmax(0, dtype=torch.float32)


def get_inputs():
    return [torch.ones(1, dtype=torch.float16)]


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
    assert actual.dtype == expected.dtype, f"got {actual.dtype}, expected {expected.dtype}"
